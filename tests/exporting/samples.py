"""Pictures to send to an export, and what it means for its answer to agree with Python's."""

import io

import numpy as np
from PIL import ExifTags, Image

Turn = Image.Transpose
# What a camera did to an upright picture that it tags with each orientation.
STORED_AS = {
    2: Turn.FLIP_LEFT_RIGHT,
    3: Turn.ROTATE_180,
    4: Turn.FLIP_TOP_BOTTOM,
    5: Turn.TRANSPOSE,
    6: Turn.ROTATE_90,
    7: Turn.TRANSVERSE,
    8: Turn.ROTATE_270,
}


def encode(picture, kind="PNG", **options):
    stream = io.BytesIO()
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(stream, kind, **options)
    return stream.getvalue()


def turned(pixels, orientation, kind="JPEG", order=">"):
    image, exif = Image.fromarray(pixels), Image.Exif()
    exif.endian = order
    exif[ExifTags.Base.Make], exif[ExifTags.Base.Orientation] = "camera", orientation
    return encode(image.transpose(STORED_AS[orientation]) if orientation in STORED_AS else image, kind, exif=exif)


def mixed_sizes(people):
    """The drawn people as they are, enlarged, shrunk, and off-centre in a wide and a tall picture.

    None may give a joint two equal peaks: rounding would choose between them, and move it by a few pixels.
    """
    first, second, third, fourth, fifth = (picture.source for picture in people.pictures[:5])
    return [
        first,
        np.asarray(Image.fromarray(second).resize((641, 479))),
        np.asarray(Image.fromarray(third).resize((160, 121))),
        np.pad(fourth, ((0, 0), (150, 7), (0, 0)), "edge"),
        np.pad(fifth, ((14, 170), (0, 0), (0, 0)), "edge"),
    ]


def assert_agree(found, poses, threshold, pixels=0.5, score=0.02):
    """`found` holds `joints`, `scores` and `present`, with a row for each of `poses`."""
    joints, scores = np.array([pose.joints for pose in poses]), np.array([pose.scores for pose in poses])
    confident = scores >= threshold
    assert confident.any(), "the model recognises none of these pictures"
    assert np.shape(found["joints"]) == joints.shape
    np.testing.assert_array_less(np.linalg.norm(np.asarray(found["joints"]) - joints, axis=-1)[confident], pixels)
    np.testing.assert_allclose(found["scores"], scores, atol=score)
    assert np.asarray(found["present"]).tolist() == [pose.present for pose in poses]
