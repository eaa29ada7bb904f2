"""Networks on fingerprint images. Importing this does not import torch."""

from estimators.images.methods import Cnn, Dnn, DualCnn

__all__ = ["Cnn", "Dnn", "DualCnn"]
