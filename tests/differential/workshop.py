"""Runs a generator in a process of its own, since frameworks crash, hang and leak on odd models."""

import importlib
import multiprocessing
import os
import pickle
import shutil
import traceback
import warnings

from differential.draw import Draw
from differential.sample import RejectedError

_MODELS_PER_PROCESS = 400
_PATIENCE_SECONDS = 180
_QUIET_AND_SINGLE = {
    "CUDA_VISIBLE_DEVICES": "",
    "OMP_NUM_THREADS": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "0",
    "TF_NUM_INTEROP_THREADS": "1",
    "TF_NUM_INTRAOP_THREADS": "1",
}


def _serve(module, pipe, log):
    os.environ.update(_QUIET_AND_SINGLE)
    warnings.simplefilter("ignore")
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    while True:
        seed, record, folder, formats = pipe.recv()
        draw = Draw.seeded(seed) if record is None else Draw.replaying(record)
        try:
            generator = importlib.import_module(module)
            pipe.send((generator.generate(draw, folder, formats or generator.FORMATS), draw.record))
        except RejectedError as error:
            pipe.send((str(error), draw.record))
        except Exception:
            pipe.send((RuntimeError(f"seed {seed}: {traceback.format_exc()}"), draw.record))


class Workshop:
    def __init__(self, module, formats, log):
        self._module, self._formats, self._log = module, formats, log
        self._process = None
        self._made = 0

    def close(self):
        if self._process:
            self._process.kill()
            self._process.join()
        self._process = None

    def make(self, folder, seed, record=None):
        """Gives the Sample, or why the framework rejected it, and the record of its choices."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        self._made += 1
        if not self._process or self._made % _MODELS_PER_PROCESS == 0:
            self._start()
        self._pipe.send((seed, record, folder, self._formats))
        try:
            if not self._pipe.poll(_PATIENCE_SECONDS):
                raise EOFError
            made = self._pipe.recv()
        except EOFError:
            self.close()
            made = "the framework crashed or hung", []
        if isinstance(made[0], Exception):
            raise made[0]
        (folder / "sample.pickle").write_bytes(pickle.dumps(made))
        return made

    def recall(self, folder, seed):
        """As `make`, but what an earlier run left in the folder will do."""
        kept = folder / "sample.pickle"
        return pickle.loads(kept.read_bytes()) if kept.exists() else self.make(folder, seed)

    def _start(self):
        self.close()
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(self._module, theirs, self._log))
        self._process.start()
        theirs.close()
