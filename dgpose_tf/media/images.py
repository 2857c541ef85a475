"""Still pictures."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps

from dgpose_tf.errors import DGPoseError
from dgpose_tf.files import PathLike, atomic

pillow_heif.register_heif_opener()

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".heic", ".heif", ".tif", ".tiff", ".bmp"}
MAX_PIXELS = 80_000_000
MAX_BYTES = 256 * 2**20
GREY = 128  # shows through transparency, and pads crops
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "TIFF", "BMP")


def is_hidden(name: str) -> bool:
    """True for `.DS_Store`, `._photo.jpg`, and the folder that macOS adds to archives."""
    return name.startswith(".") or name == "__MACOSX"


def natural_key(path: PathLike) -> list[str]:
    """Sorts `frame2` before `frame10`."""
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"([0-9]+)", str(path))]


def list_files(folder: PathLike, suffixes: set[str]) -> list[Path]:
    """The files under `folder` with one of `suffixes` in any case, sorted. Hidden ones are passed over."""
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        # Data folders are often links, and a link may lead back up.
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(
            name for name in folders if not is_hidden(name) and os.path.realpath(Path(parent, name)) not in seen
        )
        found += [
            Path(parent, name) for name in names if name[name.rfind(".") :].lower() in suffixes and not is_hidden(name)
        ]
    return sorted(found, key=natural_key)


@contextmanager
def _opened(path: PathLike) -> Iterator[Image.Image]:
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise DGPoseError(f"{path}: larger than the limit of {MAX_BYTES // 2**20} MB for a picture")
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.mode in ("I", "F"):
                raise DGPoseError(f"{path}: 32-bit and signed pixels have no fixed range; save 8 or 16 bits")
            yield image
    except Image.DecompressionBombError:
        raise DGPoseError(f"{path}: more than the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except Image.UnidentifiedImageError:
        raise DGPoseError(f"{path}: not a JPEG, PNG, WebP, HEIC, TIFF or BMP picture") from None
    except DGPoseError:
        raise
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        cause = getattr(error, "strerror", None) or error
        raise DGPoseError(f"{path}: cannot be read as a picture: {cause}") from None


def _upright_size(image: Image.Image) -> tuple[int, int]:
    # Pillow turns a TIFF's size by itself.
    turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    return (image.height, image.width) if turned else image.size


def image_size(path: PathLike) -> tuple[int, int]:
    """The upright (width, height), from the header."""
    with _opened(path) as image:
        return _upright_size(image)


def check_image(path: PathLike) -> tuple[int, int]:
    """`image_size`, after decoding the whole file in the cheapest way: a JPEG in grey, at an eighth."""
    with _opened(path) as image:
        size = _upright_size(image)
        image.draft("L", (1, 1))
        image.load()
        return size


def read_image(path: PathLike, shrink: int = 1) -> np.ndarray:
    """Upright uint8 RGB [H, W, 3]. A JPEG may come up to `shrink` times smaller, which is quicker."""
    with _opened(path) as image:
        if shrink > 1:
            image.draft("RGB", (max(1, image.width // shrink), max(1, image.height // shrink)))
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I;16"):
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, (GREY,) * 3), image.convert("RGBA"))
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def as_rgb(pixels: np.ndarray) -> np.ndarray:
    """Check a picture that came as an array: uint8, grey or RGB."""
    pixels = np.asarray(pixels)
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,)) or not pixels.size:
        raise DGPoseError(f"a picture must be uint8 [H, W, 3] or [H, W], not {pixels.dtype} {pixels.shape}")
    return pixels if pixels.shape[2:] == (3,) else np.repeat(np.atleast_3d(pixels), 3, axis=2)


def write_image(path: PathLike, pixels: np.ndarray, *, overwrite: bool = False) -> None:
    if Path(path).suffix.lower() not in IMAGE_SUFFIXES:
        raise DGPoseError(f"{path}: a picture's name must end in .png, .jpg, .webp, .tif or .bmp")
    with atomic(path, overwrite=overwrite) as staged:
        lossy = staged.suffix.lower() in (".jpg", ".jpeg", ".webp")
        Image.fromarray(pixels).save(staged, None, **({"quality": 95} if lossy else {}))
