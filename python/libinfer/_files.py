"""Keeps a model's files, so that it can be pickled after they are gone."""

import os
import pickle
import weakref
from pathlib import Path

# A smaller file is kept in memory, so that a thousand small models hold no descriptor.
HELD_OPEN_FROM = 16 << 20


class OpenFile:
    """It outlasts the file's removal or replacement, but not a rewrite in place."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._stamp = self._take_stamp()

    def _take_stamp(self) -> tuple[int, int]:
        facts = os.fstat(self._descriptor)
        return facts.st_size, facts.st_mtime_ns

    def __bytes__(self) -> bytes:
        # A descriptor of its own, whose position no other thread or forked process shares.
        content = Path(f"/proc/self/fd/{self._descriptor}").read_bytes()
        if self._take_stamp() != self._stamp:
            raise pickle.PicklingError(f"{self._path} was overwritten after the model was loaded")
        return content


# By path from the model's folder. The first is the one to load.
Files = dict[str, bytes | OpenFile]


def keep(paths: list[Path]) -> Files:
    return {
        os.path.relpath(path, paths[0].parent): (
            path.read_bytes() if path.stat().st_size < HELD_OPEN_FROM else OpenFile(path)
        )
        for path in dict.fromkeys(paths)
    }


def lay_out(files: dict[str, bytes], folder: Path) -> Path:
    """Writes the files into the folder, and returns the one to load."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder / next(iter(files))
