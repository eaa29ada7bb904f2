"""Bring-up: is every instrument there, wired right and in range?"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from calibration.bench import Bench
from calibration.bring_up import BringUp
from calibration.findings import Finding, from_error
from calibration.meter import ToneMeter
from calibration.station import Paused, Station
from lab.campaigns import site_of
from lab.rigfile import Rig
from optics.errors import VlplabError


@dataclass(frozen=True)
class Checked:
    findings: list[Finding]
    is_simulated: bool

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status == "failed"]


def check_rig(
    rig: Rig,
    bench: Bench,
    *,
    may_move: bool = True,
    is_covered: bool = False,
    tell: Callable[[str], object] = print,
) -> Checked:
    """Check a bench that is not yet connected. Whatever stops the check is its last finding."""
    assert isinstance(bench.meter, ToneMeter)
    station = Station(bench, site_of(rig), rig.campaign, until_s=math.inf)
    bring_up = BringUp(station, bench.meter, tell)
    found: list[Finding] = []
    try:
        with bench.session():
            found.extend(bring_up.check_covered() if is_covered else bring_up.check(may_move))
    except Paused:
        found.append(Finding("rig", "check", "failed", "interrupted", "Run it again."))
    except VlplabError as error:
        absent = [name for name in bench.instruments if name not in bench.identities]
        found.append(
            from_error("instruments" if absent else "rig", ", ".join(absent) or "check", error)
        )
    identified = [
        Finding("instruments", name, "ok", identity.text)
        for name, identity in bench.identities.items()
    ]
    is_simulated = any(identity.is_simulated for identity in bench.identities.values())
    return Checked(identified + found, is_simulated)
