import json

import numpy as np
import pytest
from PIL import Image

from dgpose_tf.media.video import write_video


@pytest.fixture
def put(tmp_path):
    """Makes a file under `tmp_path`: text, JSON, or with no content a 100×50 picture or a video."""

    def make(name, content=None, *, size=(100, 50), frames=3):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        elif content is not None:
            path.write_text(json.dumps(content))
        elif path.suffix == ".mp4":
            with write_video(path) as video:
                for index in range(frames):
                    video.write(np.full((*size[::-1], 3), index, np.uint8), index / 25)
        else:
            Image.new("RGB", size).save(path)
        return path

    return make
