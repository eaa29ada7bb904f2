"""Rigol DG1000Z. It clamps a bad value without an error, so only read-back proves a setting."""

from drivers.errors import LinkError
from drivers.generators.scpi import ScpiGenerator


class RigolDg1000z(ScpiGenerator):
    MODEL = r"DG10\d(2)Z"
    ROOT = ":"
    OUTPUT = ":OUTP{n}"
    REFERENCE = "SYST:ROSC:SOUR"
    IS_AM_WITHIN_AMPLITUDE = True

    def _choose_reference(self, is_external: bool) -> None:
        # Not every firmware is known to have this command, so it is sent only when needed.
        if not is_external:
            return
        try:
            super()._choose_reference(is_external)
        except LinkError as error:
            raise LinkError(
                f"{self.link.label} did not confirm its external reference; if this recurs, its "
                f"firmware lacks {self.REFERENCE} and it cannot be used on a shared clock"
            ) from error
