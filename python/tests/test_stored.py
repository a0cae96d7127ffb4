"""What a release stored, by stored/write.py, opens whole."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import libinfer


@pytest.fixture(params=sorted(Path(__file__).parent.glob("stored/version-*")), ids=lambda p: p.name)
def stored(request):
    return request.param


def test_a_pickled_model_gives_the_same_answers(stored):
    model = pickle.loads((stored / "model.pickle").read_bytes())
    answers = np.load(stored / "answers.npz")
    for each in (model, pickle.loads(pickle.dumps(model))):
        outputs = libinfer.Session(each).run(answers["pixels"])
        assert list(outputs) == ["logits", "probabilities"]
        for name, values in outputs.items():
            np.testing.assert_allclose(values, answers[name], rtol=1e-4, atol=1e-5)


def test_a_tuning_cache_is_read_and_followed(stored, tmp_path, monkeypatch):
    monkeypatch.setenv("INFER_MAX_ISA", "scalar")
    model = pickle.loads((stored / "model.pickle").read_bytes())
    version, machine, *choices, end = (stored / "tuning-cache.txt").read_text().splitlines()
    chosen = [line.split()[0] for line in choices]
    if not set(chosen) <= set(libinfer.system_info().backends):
        pytest.skip(f"this build lacks one of {chosen}")

    # A cache holds for one CPU and one set of vendor libraries, so it gets this machine's.
    path = tmp_path / "cache"
    libinfer.Session(model, tune=True, tuning_cache=path)
    cpu, _, *vendors = path.read_text().splitlines()[1].split("; ")
    here = "; ".join([cpu, machine.split("; ")[1], *vendors])
    text = "\n".join([version, here, *choices, end, ""])
    path.write_text(text)

    session = libinfer.Session(model, threads=1, tune=True, tuning_cache=path)
    session.run(np.load(stored / "answers.npz")["pixels"])
    used = [step.backend for step in session.profile().steps if step.kernel.startswith("dense")]
    assert sorted(used) == sorted(chosen) != ["native"] * len(chosen)
    assert path.read_text() == text
