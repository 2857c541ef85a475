"""What a joint's name says: which joint it is, however it is spelled, and on which side."""

import re
import unicodedata
from collections.abc import Sequence

# Whole words that give a side, then what else they say. Quadrupeds' limbs are often LF, RH, FL and so on.
_SIDE_WORDS = {"left": ("left", ""), "right": ("right", ""), "l": ("left", ""), "r": ("right", "")} | {
    word: (side, end)
    for side in ("left", "right")
    for end in "fhb"
    for word in (side[0] + end, end + side[0])
}


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"\d+|[^\W\d_]+", spaced.casefold())


def split_side(name: str) -> tuple[str, str]:
    """`L_ear` gives ("left", "ear"). A name with no side gives ("", the name without case or separators)."""
    words = _words(name)
    for index, word in enumerate(words):
        if word in _SIDE_WORDS:
            side, rest = _SIDE_WORDS[word]
        elif glued := re.fullmatch(r"(left|right)(.+)|(?!upright|bright|cleft)(.+)(left|right)", word):
            side, rest = glued[1] or glued[4], glued[2] or glued[3]
        else:
            continue
        return side, "".join([*words[:index], rest, *words[index + 1 :]])
    return "", "".join(words) or name


def joint_keys(names: Sequence[str]) -> list[tuple[str, str]]:
    """The (side, rest) of each name of one skeleton. Spellings of one joint get the same key.

    A glued initial, as in `lwrist`, is a side only beside its partner: `rump` and `lip` have none.
    """
    keys = [split_side(name) for name in names]
    plain = {rest for side, rest in keys if not side}
    return [
        (_SIDE_WORDS[rest[0]][0], rest[1:])
        if not side and rest[:1] in ("l", "r") and {"l" + rest[1:], "r" + rest[1:]} <= plain
        else (side, rest)
        for side, rest in keys
    ]


def find_pairs(names: Sequence[str]) -> tuple[tuple[str, str], ...]:
    """The (left, right) pairs among `names`."""
    by_key = dict(zip(joint_keys(names), names, strict=True))
    return tuple(
        (name, by_key["right", rest])
        for (side, rest), name in by_key.items()
        if side == "left" and ("right", rest) in by_key
    )
