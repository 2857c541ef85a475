"""Writing files and folders so that they appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dgpose_tf.errors import DGPoseError

PathLike = str | os.PathLike[str]
STAGING_PREFIX = ".partial-"


def refuse_existing(path: PathLike) -> None:
    """Fail early, before the work whose result would go to `path`."""
    if os.path.lexists(path):
        raise DGPoseError(f"{path}: already exists; choose another name or remove it")


@contextmanager
def atomic(path: PathLike, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a temporary name to write a file or a folder to. It becomes `path` if the block succeeds."""
    target = Path(path)
    if not overwrite:
        refuse_existing(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=STAGING_PREFIX) as folder:
        staged = Path(folder) / target.name
        yield staged
        if staged.is_file():
            with staged.open("rb+") as file:
                os.fsync(file.fileno())
        if not overwrite:
            refuse_existing(target)
        staged.replace(target)


def write_text(path: PathLike, text: str, *, overwrite: bool = False) -> None:
    with atomic(path, overwrite=overwrite) as staged:
        staged.write_text(text, encoding="utf-8", newline="")
