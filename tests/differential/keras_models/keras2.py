"""Models of Keras 2's layers."""

import tf_keras

from differential.keras_models import families
from differential.keras_models.saving import FORMATS

__all__ = ["FORMATS", "generate"]


def generate(draw, folder, formats):
    return families.generate(tf_keras, draw, folder, formats)
