"""Positioning methods: arrays in, positions out."""

from estimators.catalog import DEFAULT_METHOD, METHODS, make

__all__ = ["DEFAULT_METHOD", "METHODS", "make"]
