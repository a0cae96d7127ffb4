"""write.py FOLDER: has the installed libinfer store what users can, for later ones to open."""

import os
import pickle
import sys
from pathlib import Path

import numpy as np

import libinfer

folder = Path(sys.argv[1])
folder.mkdir()
digits = Path(__file__).resolve().parents[3] / "examples/digits/model.onnx"
limits = libinfer.Limits(max_nodes=1000)
model = libinfer.Model.load(digits, outputs=["logits", "probabilities"], limits=limits)
(folder / "model.pickle").write_bytes(pickle.dumps(model))

# Every CPU has this one, and a vendor's kernels beat it.
os.environ["INFER_MAX_ISA"] = "scalar"
pixels = np.random.default_rng(0).random((16, 64), np.float32)
session = libinfer.Session(model, threads=1, tune=True, tuning_cache=folder / "tuning-cache.txt")
np.savez(folder / "answers.npz", pixels=pixels, **session.run(pixels))
