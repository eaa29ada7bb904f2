"""What a dry run can refuse with no instrument."""

from collections.abc import Sequence

from calibration.meter import ToneMeter
from drivers.clock import SystemClock
from drivers.positioners.kinematics import GantrySettings
from lab.rigfile import Rig
from lab.wiring import bench_of
from optics.pose import Pose


def rehearse(rig: Rig, poses: Sequence[Pose]) -> None:
    """Have the drivers judge the drive levels, the tones and some poses by the rig file alone."""
    bench = bench_of(rig, SystemClock())
    assert isinstance(bench.meter, ToneMeter)
    bench.meter.rehearse(rig.workspace)
    # Without `origin_m`, only the controller knows where the room lies.
    if not isinstance(rig.positioner, GantrySettings) or rig.positioner.origin_m:
        bench.positioner.require_reach(poses)
