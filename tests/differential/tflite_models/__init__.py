"""TFLite files, converted by TensorFlow or assembled by hand, against LiteRT."""
