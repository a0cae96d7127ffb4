"""Cropping boxes and suppressing them."""

import numpy as np

from differential.tensorflow_graphs.whole.scene import recipe


def _boxes(s, *shape, dtype="float32"):
    """On a grid, so that some are equal, empty or turned over, and overlaps meet the limits."""
    steps = s.pick([4, 64])
    return s.feed(
        lambda *dims: (s.rng.integers(-1, steps + 2, (*dims, 4)) / steps).astype(dtype), *shape
    )


def _scores(s, *shape, ties=True, dtype="float32"):
    def make(*dims):
        count = np.prod(dims)
        steps = s.rng.integers(count + 1, size=count) if ties else s.rng.permutation(count)
        return (steps / max(count, 1) - 0.25).reshape(dims).astype(dtype)

    return s.feed(make, *shape)


def _limit(s, choices, dtype="float32"):
    return s.feed(lambda: np.array(s.among(choices), dtype), fixed=0.7)


@recipe("image.crop_and_resize", 2)
def _crop_and_resize(s, name):
    dtype, count = (
        s.pick(["float32", "uint8", "float16", "int32", "float64"], [5, 1, 1, 1, 1]),
        s.size(0),
    )
    image = s.tensor([2, s.size(1, 9), s.size(1, 9), s.pick([1, 3, 17])], dtype)
    size = s.tensor([2], "int32", (1, 6), 0.8)
    which = s.tensor([count], "int32", s.pick([(0, 1), (0, 2)], [9, 1]))
    return s.call(
        name,
        image,
        _boxes(s, count),
        which,
        size,
        s.pick(["bilinear", "nearest"]),
        s.pick([0, 2.5]),
    )


@recipe(
    " ".join(
        f"raw_ops.NonMaxSuppression{end}" for end in ["", "V2", "V3", "V4", "V5", "WithOverlaps"]
    ),
    3,
)
@recipe("image.non_max_suppression_with_scores", 1)
def _suppression(s, name):
    count = s.size(0, 20)
    boxes = s.tensor([count, count], between=(0, 0.8)) if "Overlaps" in name else _boxes(s, count)
    operands = [boxes, _scores(s, count), _limit(s, [0, 1, 4, 30], "int32")]
    if name.endswith("Suppression"):
        return s.call(name, *operands, s.pick([0.5, 0.25, 0.0, 1.0]))
    operands.append(_limit(s, [0.5, 0.25, 0, 1]))
    if "V2" not in name:
        operands.append(_limit(s, [-np.inf, 0, 0.25, -0.125]))
    if "V5" in name or "scores" in name:
        operands.append(_limit(s, [0, 0.1, 0.5]))
    return s.call(name, *operands)


@recipe("image.combined_non_max_suppression", 2)
def _combined(s, name):
    batch, count, classes = s.size(1, 2), s.size(0, 9), s.size(1, 3)
    boxes = _boxes(s, batch, count, s.pick([1, classes]))
    # TensorFlow leaves the order of equal scores to its standard library.
    scores = _scores(s, batch, count, classes, ties=False)
    most = [_limit(s, [1, 3, 12], "int32") for _ in "ab"]
    return s.call(
        name, boxes, scores, *most, _limit(s, [0.5, 0.25, 0, 1]), _limit(s, [-np.inf, 0, 0.25])
    )


@recipe("image.non_max_suppression_padded", 0.05)
def _padded(s, name):
    batch, count = s.pick([[], [2]]), s.integer(1, 12)
    operands = _boxes(s, *batch, count), _scores(s, *batch, count, ties=False)
    return s.call(name, *operands, 4, 0.3, s.pick([-np.inf, 0.1]), True, tile_size=s.pick([4, 16]))
