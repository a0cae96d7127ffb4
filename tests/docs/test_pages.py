"""The manual's links, and its blocks of Python, shell and CMake. It needs the Python package."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "examples/README.md"])
RUN_BY_OTHER_STAGES = ("scripts/demo", "cmake -S . -B build", "python3 tests/conformance/run.py")


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [block for block in found if not block.startswith(RUN_BY_OTHER_STAGES)]


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    assert pages
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run(command, folder):
    """Beside the examples. A server that it leaves behind is ended."""
    (folder / "examples").symlink_to(ROOT / "examples")
    path = os.pathsep.join([str(Path(sys.executable).parent), str(BUILD), os.environ["PATH"]])
    environment = os.environ | {"PATH": path}
    with subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True) as child:
        try:
            assert child.wait(timeout=300) == 0
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            raise


@pages_with("python")
def test_the_python_runs(page, tmp_path):
    run([sys.executable, "-c", "\n".join(blocks(page, "python"))], tmp_path)


@pages_with("sh")
def test_the_commands_run(page, tmp_path):
    run(["bash", "-ec", "\n".join(blocks(page, "sh"))], tmp_path)


@pages_with("cmake")
def test_the_cmake_configures(page, tmp_path):
    start = "cmake_minimum_required(VERSION 3.25)\nproject(app)\n"
    start += "add_executable(app examples/control_loop.cc)\n"
    (tmp_path / "CMakeLists.txt").write_text(start + "\n".join(blocks(page, "cmake")))
    run(["cmake", "-B", "out", f"-DFETCHCONTENT_SOURCE_DIR_INFER={ROOT}"], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    text = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert anchor in anchors, f"{file}#{anchor}"
