"""Which file a `--model` argument means."""

from pathlib import Path

from dgpose_tf.errors import DGPoseError
from dgpose_tf.files import PathLike

SHIPPED = Path(__file__).parent / "shipped"
RUN_MODEL = "model.keras"


def model_file(path: PathLike | None, shipped: str = "estimator.keras") -> Path:
    """A `.keras` or `.tflite` file: the one named, a run folder's, or for None the `shipped` one."""
    file = SHIPPED / shipped if path is None else Path(path)
    if file.is_dir():
        if not (file / RUN_MODEL).is_file():
            raise DGPoseError(f"{path}: holds no {RUN_MODEL}; it is not a run folder, or has no checkpoint yet")
        return file / RUN_MODEL
    if not file.exists():
        raise DGPoseError(f"{file}: no such model")
    if file.suffix.lower() not in (".keras", ".tflite"):
        raise DGPoseError(f"{file}: a model is a run folder, a .keras file or a .tflite file")
    return file
