#!/usr/bin/env bash
# Serve a folder from `dgpose export --format saved-model` to this machine only: gRPC on 8500, REST on 8501.
set -euo pipefail

flags=(--model_config_file=/config/models.config)
if [ "${1:-}" = --batching ]; then
  flags+=(--enable_batching --batching_parameters_file=/config/batching.config)
  shift
fi
if [ $# -ne 1 ]; then
  echo "usage: $0 [--batching] FOLDER" >&2
  exit 2
fi
if ! ls "$1"/[0-9]*/saved_model.pb >/dev/null 2>&1; then
  echo "$1: holds no numbered version, such as 1/saved_model.pb" >&2
  exit 2
fi

exec docker run --rm --init \
  --publish 127.0.0.1:8500:8500 \
  --publish 127.0.0.1:8501:8501 \
  --volume "$(cd -- "$1" && pwd):/models/pose:ro" \
  --volume "$(cd -- "$(dirname -- "$0")" && pwd):/config:ro" \
  "${SERVING_IMAGE:-tensorflow/serving:2.19.1}" "${flags[@]}"
