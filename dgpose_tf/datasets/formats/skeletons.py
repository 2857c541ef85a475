"""The joints of formats that do not name them, spelled so that they merge with the human skeleton's."""

from itertools import pairwise

from dgpose_tf.pose.skeleton import Skeleton


def _spelled(words: str) -> list[str]:
    return words.replace("L.", "left_").replace("R.", "right_").split()


def _skeleton(joints: str, *chains: str) -> Skeleton:
    """Each chain is a run of bones. One written with `S.` stands for both sides."""
    runs = [chain.replace("S.", side) for chain in chains for side in ("L.", "R.")]
    return Skeleton.from_names(_spelled(joints), [bone for run in runs for bone in pairwise(_spelled(run))])


_ARM, _LEG, _FACE = "S.shoulder S.elbow S.wrist", "S.hip S.knee S.ankle", "nose S.eye S.ear"
_OPENPOSE_ARMS = "neck R.shoulder R.elbow R.wrist L.shoulder L.elbow L.wrist"
_OPENPOSE_LEGS = "R.hip R.knee R.ankle L.hip L.knee L.ankle"

COCO = _skeleton(
    "nose L.eye R.eye L.ear R.ear L.shoulder R.shoulder L.elbow R.elbow L.wrist R.wrist "
    "L.hip R.hip L.knee R.knee L.ankle R.ankle",
    *(f"{_FACE} {_ARM}", f"S.shoulder {_LEG}", "L.eye R.eye", "L.shoulder R.shoulder", "L.hip R.hip"),
)
MPII = _skeleton(
    "R.ankle R.knee R.hip L.hip L.knee L.ankle pelvis thorax neck head_top "
    "R.wrist R.elbow R.shoulder L.shoulder L.elbow L.wrist",
    *("pelvis thorax neck head_top", f"thorax {_ARM}", f"pelvis {_LEG}"),
)
JHMDB = _skeleton(
    "neck belly face R.shoulder L.shoulder R.hip L.hip R.elbow L.elbow R.knee L.knee R.wrist L.wrist R.ankle L.ankle",
    *("belly neck face", f"neck {_ARM}", f"belly {_LEG}"),
)
OPENPOSE_15 = _skeleton(
    f"head_top {_OPENPOSE_ARMS} {_OPENPOSE_LEGS} chest",
    "head_top neck chest",
    f"neck {_ARM}",
    f"chest {_LEG}",
)
OPENPOSE_18 = _skeleton(
    f"nose {_OPENPOSE_ARMS} {_OPENPOSE_LEGS} R.eye L.eye R.ear L.ear",
    *(f"neck {_FACE}", f"neck {_ARM}", f"neck {_LEG}"),
)
OPENPOSE_25 = _skeleton(
    f"nose {_OPENPOSE_ARMS} pelvis {_OPENPOSE_LEGS} R.eye L.eye R.ear L.ear "
    "L.big_toe L.small_toe L.heel R.big_toe R.small_toe R.heel",
    *(f"neck {_FACE}", f"neck {_ARM}", f"neck pelvis {_LEG} S.big_toe S.small_toe", "S.ankle S.heel"),
)
