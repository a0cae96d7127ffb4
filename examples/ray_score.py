#!/usr/bin/env python3
"""Scores a Parquet data set with Ray Data.

Each of the model's inputs is read from the column of its name, and each output is written to one.
Other columns pass through. It joins the cluster at RAY_ADDRESS, or else starts a local one.
"""

import argparse
import math
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray

import libinfer

Batch = dict[str, NDArray[Any]]


class Scorer:
    """One for each worker. The model arrives pickled, so a worker needs none of its files."""

    def __init__(self, model: libinfer.Model) -> None:
        # Ray's share of CPUs is no cgroup quota, so libinfer cannot see it by itself.
        cpus = ray.get_runtime_context().get_assigned_resources()["CPU"]  # type: ignore[no-untyped-call]
        self.session = libinfer.Session(model, threads=math.ceil(cpus))

    def __call__(self, batch: Batch) -> Batch:
        inputs = {
            port.name: np.stack(list(batch.pop(port.name))).astype(port.dtype, casting="same_kind")
            for port in self.session.model.inputs
        }
        return batch | self.session.run(inputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a model whose first axis is the batch")
    parser.add_argument("source", help="a Parquet file or folder")
    parser.add_argument("destination", help="the folder to write")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--cpus", type=float, default=1, help="for each worker")
    parser.add_argument("--batch", type=int, default=256, help="rows in one run")
    arguments = parser.parse_args()

    model = libinfer.Model.load(arguments.model)
    ray.init(include_dashboard=False)
    ray.data.read_parquet(arguments.source).map_batches(
        Scorer,
        fn_constructor_args=(model,),
        compute=ray.data.ActorPoolStrategy(size=arguments.workers),
        num_cpus=arguments.cpus,
        batch_size=arguments.batch,
    ).write_parquet(arguments.destination)


if __name__ == "__main__":
    main()
