"""A learned light field, inverted. docs/field.md describes the method."""

from estimators.field.model import Field

__all__ = ["Field"]
