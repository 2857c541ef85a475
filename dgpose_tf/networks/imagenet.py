"""Where the backbone's ImageNet weights come from."""

from pathlib import Path

import huggingface_hub
import keras
import safetensors
import safetensors.numpy

from dgpose_tf.errors import DGPoseError
from dgpose_tf.files import PathLike
from dgpose_tf.networks.mobilenet import set_timm_weights

REPOSITORY = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
FILE = "model.safetensors"


def download() -> Path:
    """The weights in the Hugging Face cache, fetched if they are not there."""
    if isinstance(cached := huggingface_hub.try_to_load_from_cache(REPOSITORY, FILE), str):
        return Path(cached)
    try:
        return Path(huggingface_hub.hf_hub_download(REPOSITORY, FILE))
    except Exception as error:  # the hub's client raises errors of its own, of its HTTP library and of the OS
        raise DGPoseError(
            f"{REPOSITORY}: cannot be fetched from huggingface.co ({type(error).__name__}); "
            f"to work offline, start from a folder that holds its {FILE}"
        ) from None


def load_imagenet(network: keras.Model, path: PathLike) -> None:
    """Fill the backbone in `network` from timm's weight file."""
    try:
        set_timm_weights(network, safetensors.numpy.load_file(path))
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise DGPoseError(f"{path}: does not hold the weights of {REPOSITORY} ({type(error).__name__})") from None
