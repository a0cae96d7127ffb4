"""check.py MODEL DUMP: holds the logits that `classify` dumped against ONNX Runtime's."""

import sys

import numpy as np
import onnxruntime


def main(model: str, dump: str) -> int:
    session = onnxruntime.InferenceSession(model)
    port = session.get_inputs()[0]
    shape = [1, 3, *(size if isinstance(size, int) else 224 for size in port.shape[2:])]
    image, logits = np.split(np.fromfile(dump, np.float32), [int(np.prod(shape))])
    expected = session.run(None, {port.name: image.reshape(shape)})[0].ravel()
    error = np.abs(logits - expected).max() / np.abs(expected).max()
    same = np.array_equal(np.argsort(-logits)[:5], np.argsort(-expected)[:5])
    print(f"{'the same' if same else 'another'} top five; logits within {error:.1e} of the largest")
    return 0 if same and error <= 1e-4 else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
