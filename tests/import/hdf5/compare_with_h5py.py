"""Writes seeded HDF5 files with h5py, and checks that libinfer's reader finds what h5py does."""

import argparse
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np

TYPES = ["f4", "f2", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "?", "V2"]
VERSIONS = ["earliest", "v108", "v110", "v112", "latest"]


def add_attributes(target, choose, newer):
    for index in range(choose.choice([0, 0, 1, 3, 12, 60])):
        sizes = [0, 1, 9, 300, 5000] + [70_000] * newer
        text = "".join(choose.choices("abc_/é", k=choose.choice(sizes)))
        words = [f"word{i}" * choose.randint(0, 3) for i in range(choose.choice([0, 1, 40]))]
        forms = [text, np.bytes_(text.encode()), words, np.array(words, "S")]
        target.attrs[f"a{index}"] = choose.choice(forms)


def add_dataset(group, name, choose):
    dtype = np.dtype(choose.choice("<>") + choose.choice(TYPES))
    shape = tuple(choose.choice([0, *range(1, 12)]) for _ in range(choose.randint(0, 4)))
    many_chunks = choose.random() < 0.04
    if many_chunks:
        shape = choose.choice([(5000,), (70, 60), (3, 1500)] * 6 + [(140_000,)])
    storage = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    options = {"track_order": choose.random() < 0.2, "track_times": choose.random() < 0.2}
    if dtype.kind in "iuf" and choose.random() < 0.3:
        options["fillvalue"] = 7
    if shape and all(shape) and (many_chunks or choose.random() < 0.6):
        options |= {
            "chunks": tuple(1 if many_chunks else choose.randint(1, dim) for dim in shape),
            "maxshape": tuple(choose.choice([dim, dim, dim + 5, None]) for dim in shape),
            "compression": choose.choice([None, "gzip"]),
            "shuffle": choose.random() < 0.3,
            "fletcher32": choose.random() < 0.3,
        }
        if choose.random() < 0.2:
            storage.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    elif np.prod(shape) < 1000 and choose.random() < 0.3:
        storage.set_layout(h5py.h5d.COMPACT)
    dataset = group.create_dataset(name, shape, dtype, dcpl=storage, **options)
    values = np.frombuffer(choose.randbytes(dataset.nbytes), dtype).reshape(shape)
    if dtype.kind == "b":
        values = values.view("u1") > 127
    share = choose.choice([1, 1, 1, 0.3, 0])
    if shape and share < 1:
        start = int(shape[0] * (1 - share))
        dataset[start:] = values[start:]
    else:
        dataset[...] = values
    return dataset


def fill(group, choose, depth, newer):
    add_attributes(group, choose, newer)
    for index in range(choose.choice([0, 2, 5, 12] if depth else [1, 4, 20])):
        name = f"{choose.choice(['dense', 'é', 'n' * 300])}_{index}"
        if depth < 2 and choose.random() < 0.2:
            fill(group.create_group(name, choose.random() < 0.3), choose, depth + 1, newer)
            continue
        dataset = add_dataset(group, name, choose)
        if choose.random() < 0.1:
            add_attributes(dataset, choose, newer)
        if dataset.size < 10 and not dataset.attrs:
            links = [dataset, h5py.SoftLink(name), h5py.SoftLink(dataset.name)]
            for k in range(choose.choice([0] * 30 + [1, 1, 50, 3000])):
                group[f"{name}_link{k}"] = choose.choice(links)
        elif choose.random() < 0.1:
            del group[name]


def write(path, seed):
    choose = random.Random(seed)
    version = choose.choice(VERSIONS)
    block = choose.choice([0, 0, 512, 8192])
    with h5py.File(path, "w", libver=(version, "latest"), userblock_size=block) as file:
        fill(file, choose, 0, version != "earliest")


def lines_of(item, path):
    for index in range(len(item.attrs)):
        texts = np.atleast_1d(item.attrs[f"a{index}"]).tolist()
        encoded = (text if isinstance(text, bytes) else text.encode() for text in texts)
        yield " ".join([path, f"a{index}", *(f"x{text.hex()}" for text in encoded)])
    if isinstance(item, h5py.Group):
        yield f"{path}/"
        for name in sorted(item, key=str.encode):
            yield from lines_of(item[name], f"{path}/{name}")
        return
    values, dtype = item[...], item.dtype
    name = {"b": "bool", "V": "bf16"}.get(dtype.kind, f"{dtype.kind}{8 * dtype.itemsize}")
    data = (values.byteswap() if dtype.byteorder == ">" else values).tobytes()
    yield f"{path} {name}[{','.join(map(str, item.shape))}] x{data.hex()}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[3] / "build")
    parser.add_argument("--seed", type=int, default=0, help="the first file's")
    parser.add_argument("--count", type=int, default=100)
    options = parser.parse_args()
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "file.h5"
        for seed in range(options.seed, options.seed + options.count):
            write(path, seed)
            with h5py.File(path) as file:
                expected = list(lines_of(file, ""))
            command = [options.build / "tests/import/hdf5/hdf5_listing", path]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            if result.returncode != 0 or result.stdout.splitlines() != expected:
                failures += 1
                pairs = zip(result.stdout.splitlines(), expected, strict=False)
                first = next((f"{a:.150}\nis not\n{e:.150}" for a, e in pairs if a != e), "")
                print(f"seed {seed}: {result.stderr[-300:]} {first}")
    print(f"hdf5: {options.count - failures} passed, {failures} failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
