import base64
import json
import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

import dgpose_tf as dg
from dgpose_tf.pose.skeleton import MAX_JOINTS
from export.serving import client
from tests.exporting import servers
from tests.exporting.local_http import listening
from tests.exporting.samples import assert_agree, encode, mixed_sizes, turned

CONFIGS = Path(client.__file__).parent


@pytest.fixture(scope="module")
def loaded(served):
    if not all(path.exists() for path in servers.LIBRARIES):
        pytest.skip("TensorFlow's C library is not where its Linux wheel keeps it")
    with servers.c_loader(served) as predict:
        yield predict


@pytest.fixture(scope="module", params=["C loader", "server", "batching server"])
def predict(request):
    if request.param == "C loader":
        yield request.getfixturevalue("loaded")
        return
    if not shutil.which("tensorflow_model_server"):
        pytest.skip("tensorflow_model_server is not on PATH")
    with servers.model_server(request.getfixturevalue("served"), CONFIGS, "batching" in request.param) as predict:
        yield predict


@pytest.fixture(scope="module")
def python(shipped):
    return dg.PoseEstimator(shipped)


def test_every_signature_agrees_with_python(predict, python, people):
    pictures, threshold, box = mixed_sizes(people), python.framing.threshold, np.float32([[40, 20, 240, 200]])
    files, poses = [turned(picture, 6, "PNG") for picture in pictures], python.predict(pictures)
    assert_agree(predict("serving_default", image_bytes=files), poses, threshold)
    assert_agree(predict("pixels", images=pictures[0][None]), poses[:1], threshold)
    assert_agree(predict("boxes", image_bytes=files[:1], boxes=box), python.predict_boxes(pictures[0], box), threshold)
    names = predict("joint_names", indices=list(range(len(python.skeleton))))["joint_names"]
    assert tuple(name.decode() for name in names) == python.skeleton.joints


def test_corrupt_pictures_and_other_sizes_do_not_disturb_requests_sent_beside_them(predict, python, people):
    pictures = mixed_sizes(people)[:2]
    with ThreadPoolExecutor(6) as pool:
        bad = [pool.submit(predict, "serving_default", image_bytes=[b"not a picture"]) for _ in range(2)]
        good = [pool.submit(predict, "serving_default", image_bytes=[encode(picture)]) for picture in pictures]
        good += [pool.submit(predict, "pixels", images=picture[None]) for picture in pictures]
    for future in bad:
        with pytest.raises(servers.Refused, match="not a JPEG or PNG"):
            future.result()
    for future, pose in zip(good, python.predict(pictures) * 2, strict=True):
        assert_agree(future.result(), [pose], python.framing.threshold)


def serve(tmp_path, *arguments):
    """Runs the script beside a `docker` that prints its arguments."""
    (tmp_path / "docker").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "docker").chmod(0o755)
    environment = {"PATH": f"{tmp_path}{os.pathsep}{os.defpath}"}
    return subprocess.run([CONFIGS / "serve.sh", *arguments], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("options", [[], ["--batching"]])
def test_the_script_serves_the_configured_folder_to_this_machine_only(served, tmp_path, options):
    (folder := tmp_path / "my models").symlink_to(served.parent)
    words = serve(tmp_path, *options, folder).stdout.splitlines()
    [model] = text_format.Parse((CONFIGS / "models.config").read_text(), ModelServerConfig()).model_config_list.config
    assert f"http://127.0.0.1:8501/v1/models/{model.name}" == client.URL
    assert {f"{folder}:{model.base_path}:ro", f"{CONFIGS}:/config:ro"} <= set(words)
    published = [words[index + 1] for index, word in enumerate(words) if word == "--publish"]
    assert published == ["127.0.0.1:8500:8500", "127.0.0.1:8501:8501"]
    files = [CONFIGS / word.partition("=/config/")[2] for word in words if "=/config/" in word]
    assert [file.is_file() for file in files] == [True] * (1 + len(options))
    assert ("--enable_batching" in words) == bool(options)


def test_the_script_refuses_a_single_version_in_place_of_their_folder(served, tmp_path):
    result = serve(tmp_path, served)
    assert (result.returncode, result.stdout) == (2, "")
    assert "holds no numbered version" in result.stderr


def test_batching_never_merges_requests_and_admits_the_largest_skeleton():
    lines = (CONFIGS / "batching.config").read_text().splitlines()
    settings = {line.split()[0]: json.loads(line.split()[3]) for line in lines if line and line[0] != "#"}
    assert settings["enable_large_batch_splitting"] and settings["max_execution_batch_size"] == 1
    assert min(settings["max_batch_size"], settings["max_enqueued_batches"]) >= MAX_JOINTS


@pytest.fixture(scope="module")
def url(loaded):
    """A mock of Serving's REST API, in its row format, in front of the real model."""

    class Rest(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.path != "/v1/models/pose:predict":
                self.send_error(404)
                return
            request = json.loads(
                body, object_hook=lambda item: base64.b64decode(item["b64"]) if "b64" in item else item
            )
            signature, rows = request["signature_name"], request["instances"]
            if isinstance(rows[0], dict):
                inputs = {name: [row[name] for row in rows] for name in rows[0]}
            else:
                inputs = {"indices" if signature == "joint_names" else "image_bytes": rows}
            try:
                found = {name: value.tolist() for name, value in loaded(signature, **inputs).items()}
                named = [dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True)]
                status, answer = 200, {"predictions": named if len(found) > 1 else next(iter(found.values()))}
            except servers.Refused as error:
                status, answer = 400, {"error": str(error)}
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer, default=bytes.decode).encode())

        def log_message(self, *_):
            pass

    with listening(Rest) as address:
        yield f"{address}/v1/models/pose"


@pytest.mark.parametrize("boxes", [[], [[40, 20, 240, 200], [0, 0, 320, 240]]])
def test_the_client_prints_pythons_joints_by_name(url, python, project, capsys, boxes):
    photo = project / "photo.jpg"
    assert client.main([str(photo), "--url", url, *(str(word) for box in boxes for word in ("--box", *box))]) == 0
    poses = json.loads(capsys.readouterr().out)["poses"]
    table = np.array([[pose["joints"][name] for name in python.skeleton.joints] for pose in poses])
    found = {"joints": table[..., :2], "scores": table[..., 2], "present": [pose["present"] for pose in poses]}
    expected = python.predict_boxes(photo, boxes) if boxes else python.predict([photo])
    assert_agree(found, expected, python.framing.threshold)


def test_the_client_reports_bad_files_and_goes_on(url, project, capsys):
    assert client.main([*(str(project / name) for name in ("clip.mp4", "gone.jpg", "photo.jpg")), "--url", url]) == 1
    printed = capsys.readouterr()
    assert json.loads(printed.out)["file"].endswith("photo.jpg")
    assert "not a JPEG or PNG" in printed.err
    assert "gone.jpg: No such file" in printed.err


def test_the_client_names_an_address_that_is_wrong_or_silent(url):
    with pytest.raises(client.ServerError, match="models/pose2: HTTP Error 404"):
        client.Client(f"{url}2").poses(b"")
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(client.ServerError, match="no answer"):
        client.Client(f"http://127.0.0.1:{silent.getsockname()[1]}/pose", timeout=0.1).poses(b"")
