"""Makes SavedModels that loop over lists: python -m comparison.make_loops FOLDER"""

import sys
from pathlib import Path

import keras
import tensorflow as tf

WIDTH = 64  # As in loops.py.
SPEC = tf.TensorSpec([1, None, WIDTH], tf.float32, "x")


def running_sums(x: tf.Tensor) -> tf.Tensor:
    """With a list that grows."""
    sums = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[WIDTH])
    _, _, sums = tf.while_loop(
        lambda i, *_: i < tf.shape(x)[1],
        lambda i, last, sums: (i + 1, (y := tf.tanh(last + x[0, i])), sums.write(i, y)),
        (0, tf.zeros([WIDTH]), sums),
    )
    return sums.stack()


def main() -> None:
    folder = Path(sys.argv[1])
    keras.utils.set_random_seed(0)
    lstm = keras.Sequential(
        [keras.Input([None, WIDTH]), keras.layers.LSTM(WIDTH, return_sequences=True)]
    )
    lstm.export(str(folder / "lstm"), verbose=False, input_signature=[SPEC])
    signature = tf.function(running_sums).get_concrete_function(SPEC)
    tf.saved_model.save(tf.Module(), str(folder / "growing_list"), signatures=signature)


if __name__ == "__main__":
    main()
