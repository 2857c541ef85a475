"""The error that users can act on."""


class DGPoseError(ValueError):
    """Bad input or a bad request. The message is one line that names the file and the cause."""


def check_version(found: object, supported: int, what: str) -> None:
    """Refuse a stored record whose format this release does not know."""
    if not isinstance(found, int) or not 1 <= found <= supported:
        raise DGPoseError(
            f"{what} has format version {found}, and this release reads up to {supported}: upgrade dgpose-tf"
        )
