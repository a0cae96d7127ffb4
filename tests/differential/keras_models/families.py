"""Chooses the family that a model of either Keras is drawn from."""

import tensorflow as tf

from differential.keras_models import networks, tokens

_SHARES = {"networks": 6, "stateful": 1, "tokens": 2}


def generate(keras, draw, folder, formats):
    keras.backend.clear_session(**({"free_memory": False} if keras.__name__ == "keras" else {}))
    # Keras otherwise rewraps each function that it calls.
    (keras.config if keras.__name__ == "keras" else tf.debugging).disable_traceback_filtering()
    family = draw.pick(_SHARES, _SHARES.values())
    if family == "tokens":
        return tokens.generate(keras, draw, folder, formats)
    return networks.generate(keras, draw, folder, formats, stateful=family == "stateful")
