"""Models of Keras 3's layers."""

import keras

from differential.keras_models import networks
from differential.keras_models.saving import FORMATS

__all__ = ["FORMATS", "generate"]


def generate(draw, folder, formats):
    return networks.generate(keras, draw, folder, formats)
