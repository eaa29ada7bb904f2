"""Campaigns that learn as they go: where to measure next, and when to stop."""

from calibration.active.sampler import make_sampler

__all__ = ["make_sampler"]
