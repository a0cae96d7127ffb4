"""Names the types of this project's source files."""

import json
from pathlib import Path

from magika import Magika

root = Path(__file__).resolve().parents[2]
files = sorted(
    file
    for folder in ("docs", "include", "scripts", "cmake", "examples")
    for file in (root / folder).rglob("*")
    if file.is_file()
)
print(
    json.dumps([[str(found.output.label), found.score] for found in Magika().identify_paths(files)])
)
