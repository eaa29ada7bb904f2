from tests.drivers.motion_bed import bed  # noqa: F401
