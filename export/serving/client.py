"""Print the poses that TensorFlow Serving finds in JPEG and PNG files, a line of JSON each.

It needs nothing but Python's standard library.
"""

import argparse
import base64
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

URL = "http://127.0.0.1:8501/v1/models/pose"


class ServerError(Exception):
    """The server refused a request, or could not be reached."""


class Client:
    def __init__(self, url: str = URL, timeout: float = 30) -> None:
        self._url, self._timeout = url.rstrip("/"), timeout
        self._opener = build_opener(ProxyHandler({}))  # `http_proxy` would send local pictures elsewhere
        self._names: list[str] = []

    def _predict(self, signature: str, instances: list[Any]) -> list[Any]:
        body = json.dumps({"signature_name": signature, "instances": instances}).encode()
        request = Request(f"{self._url}:predict", body, {"Content-Type": "application/json"})
        try:
            with self._opener.open(request, timeout=self._timeout) as response:
                return json.load(response)["predictions"]
        except HTTPError as error:
            try:
                raise ServerError(json.load(error)["error"]) from None
            except (ValueError, KeyError):
                raise ServerError(f"{self._url}: {error}") from None
        except OSError as error:
            raise ServerError(f"{self._url}: no answer: {getattr(error, 'reason', error)}") from None

    def poses(self, picture: bytes, boxes: Sequence[Sequence[float]] = ()) -> list[dict[str, Any]]:
        """The main subject, or one for each box. Each is `present`, and `joints` as name: [x, y, score]."""
        encoded = {"b64": base64.b64encode(picture).decode()}
        if boxes:
            found = self._predict("boxes", [{"image_bytes": encoded, "boxes": list(box)} for box in boxes])
        else:
            found = self._predict("serving_default", [encoded])
        self._names = self._names or self._predict("joint_names", list(range(len(found[0]["scores"]))))
        return [
            {
                "present": pose["present"],
                "joints": {
                    name: [*joint, score]
                    for name, joint, score in zip(self._names, pose["joints"], pose["scores"], strict=True)
                },
            }
            for pose in found
        ]


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", nargs="+", type=Path)
    parser.add_argument("--url", default=URL, help="the model's address (default: %(default)s)")
    parser.add_argument(
        "--box", nargs=4, type=float, action="append", metavar=("X", "Y", "W", "H"), help="once for each subject"
    )
    args = parser.parse_args(arguments)
    client, status = Client(args.url), 0
    for path in args.pictures:  # a request each, since one bad picture fails a whole request
        try:
            print(json.dumps({"file": str(path), "poses": client.poses(path.read_bytes(), args.box or ())}))
        except (ServerError, OSError) as error:
            print(f"{path}: {getattr(error, 'strerror', error)}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
