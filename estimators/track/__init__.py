"""The light field in a filter. docs/tracking.md describes the method."""

from estimators.track.model import Track

__all__ = ["Track"]
