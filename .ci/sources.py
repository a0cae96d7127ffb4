"""The checkout's files, and how each source is compiled."""

import json
import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build-lint"


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def compile_flags() -> dict[Path, list[str]]:
    """For each source that this machine builds: where its headers are, and its macros."""
    output_of(
        "cmake", "-S", ROOT, "-B", BUILD, "-GUnix Makefiles", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
    )
    generated = {"src/server": "infer_server_headers", "src/import/tflite": "infer_tflite_header"}
    for folder, target in generated.items():
        if (BUILD / folder / "CMakeFiles" / f"{target}.dir").exists():
            output_of("cmake", "--build", BUILD, "--target", target)
    flags = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        flags[Path(entry["file"])] = [w for w in words if w.startswith(("-I", "-isystem", "-D"))]
    return flags


def files_in(folders: list[Path]) -> list[Path]:
    """Those that git does not ignore, from the current folder, which is the checkout's root."""
    names = output_of("git", "ls-files", "--cached", "--others", "--exclude-standard", *folders)
    return [path for path in map(Path, names.splitlines()) if path.is_file()]
