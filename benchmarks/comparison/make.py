"""Makes workloads: python -m comparison.make FOLDER NAME..."""

import sys
from pathlib import Path

import torch

from comparison import make_decoder, make_downloads, make_hub, make_pretrained, make_seeded
from comparison.workloads import select


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    makers = make_seeded.MAKERS | make_pretrained.MAKERS | {"smollm2": make_decoder.make_smollm2}
    makers |= make_downloads.MAKERS | make_hub.MAKERS
    for workload in select(sys.argv[2:], folder):
        print(f"making {workload.model}", file=sys.stderr, flush=True)
        torch.manual_seed(0)
        makers[workload.name](workload)


if __name__ == "__main__":
    main()
