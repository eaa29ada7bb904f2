"""The optional installs that some methods need."""

from sys import version_info

from optics.errors import MissingExtraError, require_extra


def require_installed(extra: str) -> None:
    """Refuse, saying what to do, unless the extra `torch` or `gpflow` is installed."""
    if extra == "gpflow" and version_info >= (3, 15):
        raise MissingExtraError(
            "gpflow needs TensorFlow, which has no build for Python 3.15 or later; "
            "use Python 3.14, or the gp-* methods, which fit the same model"
        )
    require_extra(extra, extra)
