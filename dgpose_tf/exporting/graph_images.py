"""Encoded pictures to upright pixels, inside a TensorFlow graph. It agrees with `media.images`."""

import tensorflow as tf

from dgpose_tf.media.images import GREY, MAX_BYTES, MAX_PIXELS

_HEAD = 2**17  # bytes searched for EXIF data, which is at most 64 KB long and stands near the start
_ORIENTATION_TAG = 0x0112


def require(condition: tf.Tensor, message: str) -> tf.Operation:
    return tf.debugging.Assert(condition, [message])


def _number(data: tf.Tensor, at: tf.Tensor, size: int, little: tf.Tensor | bool = False) -> tf.Tensor:
    """The unsigned integers of `size` bytes at the offsets `at`."""
    places = tf.range(size, dtype=tf.int64)
    digits = tf.gather(data, tf.clip_by_value(tf.cast(at, tf.int64)[..., None] + places, 0, _HEAD - 1))
    return tf.reduce_sum(
        tf.bitwise.left_shift(tf.cast(digits, tf.int64), 8 * tf.where(little, places, places[::-1])), -1
    )


def _orientation(head: tf.Tensor) -> tf.Tensor:
    """EXIF's orientation, 1 to 8, or 0 where there is none. TensorFlow's decoders ignore it."""
    # EXIF is a TIFF header after `Exif\0\0` in a JPEG, or after `eXIf` in a PNG.
    starts = tf.where(tf.equal(head, ord("I")) | tf.equal(head, ord("M")))[:, 0]

    def among(at: tf.Tensor, *options: bytes) -> tf.Tensor:
        wanted = tf.constant([int.from_bytes(option) for option in options], tf.int64)
        return tf.reduce_any(tf.equal(_number(head, at, 4)[:, None], wanted), 1)

    found = tf.boolean_mask(starts, among(starts - 4, b"if\0\0", b"eXIf") & among(starts, b"II*\0", b"MM\0*"))
    start = tf.concat([found, [0]], 0)[0]
    little = tf.equal(head[start], ord("I"))
    table = start + _number(head, start + 4, 4, little)
    count = _number(head, table, 2, little) * tf.cast(tf.size(found) > 0, tf.int64)
    entries = table + 2 + 12 * tf.range(count)
    tagged = tf.boolean_mask(entries, tf.equal(_number(head, entries, 2, little), _ORIENTATION_TAG))
    return tf.concat([_number(head, tagged + 8, 2, little), [0]], 0)[0]


def _upright(pixels: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    def among(*values: int) -> tf.Tensor:
        return tf.reduce_any(tf.equal(orientation, tf.constant(values, tf.int64)))

    turned = tf.cond(among(5, 6, 7, 8), lambda: tf.transpose(pixels, (1, 0, 2)), lambda: pixels)
    return tf.reverse(turned, tf.boolean_mask([0, 1], [among(3, 4, 7, 8), among(2, 3, 6, 7)]))


def _png(encoded: tf.Tensor) -> tf.Tensor:
    pixels = tf.io.decode_png(encoded, channels=4)

    def blended() -> tf.Tensor:
        colour, alpha = tf.cast(pixels[..., :3], tf.uint16), tf.cast(pixels[..., 3:], tf.uint16)
        return tf.cast((colour * alpha + GREY * (255 - alpha) + 127) // 255, tf.uint8)

    return tf.cond(tf.reduce_min(pixels[..., 3]) < 255, blended, lambda: pixels[..., :3])


def decode(encoded: tf.Tensor) -> tf.Tensor:
    """A JPEG or a PNG as upright uint8 [H, W, 3]. Its size is checked from the header, before decoding."""
    head = tf.io.decode_raw(tf.strings.substr(encoded, 0, _HEAD), tf.uint8, fixed_length=_HEAD)
    magic = tf.strings.substr(encoded, 0, 3)
    jpeg = tf.equal(magic, b"\xff\xd8\xff")
    checks = [
        require(jpeg | tf.equal(magic, b"\x89PN"), "image_bytes: not a JPEG or PNG picture"),
        require(tf.strings.length(encoded) <= MAX_BYTES, f"image_bytes: larger than {MAX_BYTES // 2**20} MB"),
    ]
    with tf.control_dependencies(checks):
        sides = tf.cond(
            jpeg,
            lambda: tf.io.extract_jpeg_shape(encoded, tf.int64)[:2],
            lambda: _number(head, tf.constant([16, 20]), 4),
        )
    small = tf.reduce_prod(tf.cast(sides, tf.float64)) <= MAX_PIXELS
    with tf.control_dependencies(
        [require(small, f"image_bytes: more than {MAX_PIXELS // 10**6} megapixels")]
    ):
        pixels = tf.cond(
            jpeg, lambda: tf.io.decode_jpeg(encoded, 3, dct_method="INTEGER_ACCURATE"), lambda: _png(encoded)
        )
    return tf.ensure_shape(_upright(pixels, _orientation(head)), (None, None, 3))
