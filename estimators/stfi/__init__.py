"""STFI-Net: sequences of RSS to position and attitude. Importing this does not import torch."""

from estimators.stfi.method import Stfi

__all__ = ["Stfi"]
