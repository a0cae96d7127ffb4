"""Models of Keras 3's layers."""

import functools

import keras
import tensorflow as tf
from keras.src import backend

from differential.keras_models import families
from differential.keras_models.saving import FORMATS

__all__ = ["FORMATS", "generate"]


def _add_by_broadcasting(add, x1, x2):
    """Before 3.16, Keras adds a column along any axis of its length, on TensorFlow only."""
    if (
        len(getattr(x2, "shape", ())) > 1
        and x2.shape[-1] == 1
        and len(getattr(x1, "shape", ())) > 1
    ):
        x2 = tf.broadcast_to(x2, tf.broadcast_dynamic_shape(tf.shape(x1), tf.shape(x2)))
    return add(x1, x2)


if hasattr(backend, "numpy"):
    backend.numpy.add = functools.partial(_add_by_broadcasting, backend.numpy.add)


def generate(draw, folder, formats):
    return families.generate(keras, draw, folder, formats)
