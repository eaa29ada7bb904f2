"""How instruments fail. Drivers raise; campaigns decide whether to try again."""

from optics.errors import VlplabError


class InstrumentError(VlplabError):
    """An instrument misbehaved. Connecting again may cure it."""


class LinkError(InstrumentError):
    """An instrument did not answer in time, or its link dropped."""


class SetupError(VlplabError):
    """A limit would be passed, or the rig is not as described. Trying again cannot help."""
