"""What a joint's name says: which joint it is, however it is spelled, and on which side."""

import re
import unicodedata
from collections.abc import Sequence

# Whole words that give a side, then what else they say. Quadrupeds' limbs are often LF, RH, FL and so on.
_LEFT = "left l lt links linke linker linkes gauche izquierdo izquierda sinistro sinistra esquerdo esquerda"
_RIGHT = "right r rt rechts rechte rechter rechtes droit droite derecho derecha destro destra direito direita"
_SIDE_WORDS = {word: (words.split()[0], "") for words in (_LEFT, _RIGHT) for word in words.split()} | {
    word: (side, end) for side in ("left", "right") for end in "fhb" for word in (side[0] + end, end + side[0])
}
# Parts whose glued initial is always a side. `ear` is not one of them, because of `rear`.
_LIMBS = re.compile(r"([lr])(eye|shoulder|elbow|wrist|hand|hip|knee|ankle|heel|foot|toe|paw|wing|arm|leg)")
_PLACEHOLDER = re.compile(r"(joint|keypoint|kpt?|newpoint|point|pt?|bodypart|node|landmark)?\d+")


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", name))
    spaced = spaced.casefold().replace("左", " left ").replace("右", " right ")
    return re.findall(r"\d+|[^\W\d_]+", spaced)


def split_side(name: str) -> tuple[str, str]:
    """`L_ear` gives ("left", "ear"). A name with no side gives ("", the name without case or separators)."""
    words = _words(name)
    for index, word in enumerate(words):
        if word in _SIDE_WORDS:
            side, rest = _SIDE_WORDS[word]
        elif limb := _LIMBS.fullmatch(word):
            side, rest = _SIDE_WORDS[limb[1]][0], limb[2]
        elif glued := re.fullmatch(r"(left|right)(.+)|(?!upright|bright|cleft)(.+)(left|right)", word):
            side, rest = glued[1] or glued[4], glued[2] or glued[3]
        else:
            continue
        return side, "".join([*words[:index], rest, *words[index + 1 :]])
    return "", "".join(words) or name


def joint_keys(names: Sequence[str]) -> list[tuple[str, str]]:
    """The (side, rest) of each name of one skeleton. Spellings of one joint get the same key.

    A glued initial, as in `lear` or `earl`, is a side only beside its partner: `rear` and `tail` have none.
    """
    keys = [split_side(name) for name in names]
    plain = {rest for side, rest in keys if not side}

    def with_initial(word: str) -> tuple[str, str]:
        if word[:1] in ("l", "r") and {"l" + word[1:], "r" + word[1:]} <= plain:
            return _SIDE_WORDS[word[0]][0], word[1:]
        if word[-1:] in ("l", "r") and {word[:-1] + "l", word[:-1] + "r"} <= plain:
            return _SIDE_WORDS[word[-1]][0], word[:-1]
        return "", word

    return [(side, rest) if side else with_initial(rest) for side, rest in keys]


def is_placeholder(name: str) -> bool:
    """True for `3`, `joint_3` or `new-point-3`, which say nothing of a side that the joint may have."""
    side, rest = split_side(name)
    return not side and bool(_PLACEHOLDER.fullmatch(rest))


def find_pairs(names: Sequence[str]) -> tuple[tuple[str, str], ...]:
    """The (left, right) pairs among `names`."""
    by_key = dict(zip(joint_keys(names), names, strict=True))
    return tuple(
        (name, by_key["right", rest])
        for (side, rest), name in by_key.items()
        if side == "left" and ("right", rest) in by_key
    )
