"""Writes docs/operators.md from the verdicts."""

import textwrap
from collections import Counter, defaultdict

import onnx
from driver import Driver, LibraryError
from verdicts import Outcome, Verdict


def summary(verdicts: list[Verdict]) -> str:
    counts = Counter(verdict.outcome for verdict in verdicts if verdict.test.plain)
    return (
        f"Of the {counts.total()} node tests on tensors and their sequences "
        f"in onnx {onnx.__version__}, "
        f"{counts[Outcome.PASSED]} pass ({counts[Outcome.PASSED] / counts.total():.1%}), "
        f"{counts[Outcome.REFUSED]} are refused, {counts[Outcome.SET_ASIDE]} are set aside and "
        f"{counts[Outcome.WRONG]} are wrong."
    )


def _is_known(op: str, driver: Driver) -> bool:
    """Loads a bare node. An op that the library has fails for its missing inputs instead."""
    domain, _, kind = op.rpartition(".")
    node = onnx.helper.make_node(kind, [], ["y"], domain=domain)
    graph = onnx.helper.make_graph([node], op, [], [onnx.ValueInfoProto(name="y")])
    try:
        driver.load(onnx.helper.make_model(graph).SerializeToString())
    except LibraryError as error:
        return "unsupported ops" not in str(error)
    return True


def _paragraph(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False) + "\n"


def operator_page(verdicts: list[Verdict], driver: Driver) -> str:
    counts: dict[str, Counter[Outcome]] = defaultdict(Counter)
    asides: dict[str, list[str]] = defaultdict(list)
    for verdict in verdicts:
        if verdict.test.plain:
            counts[verdict.test.op][verdict.outcome] += 1
        if verdict.outcome == Outcome.SET_ASIDE:
            asides[verdict.detail].append(f"`{verdict.test.name}`")
    ops = sorted({schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain})
    known = [op for op in ops if _is_known(op, driver)]
    beyond = [op for op in sorted(counts) if "." in op and _is_known(op, driver)]
    lacking = sorted({*ops, *counts} - {*known, *beyond}, key=lambda op: ("." in op, op))
    others = sum(not verdict.test.plain for verdict in verdicts)

    lines = [
        "# ONNX operators\n",
        _paragraph(
            f"libinfer reads {len(known)} of the {len(ops)} ops in ONNX's default domain, through "
            f"opset {onnx.defs.onnx_opset_version()}. {summary(verdicts)} The other {others} tests "
            "have maps, optionals or types of 8 bits and fewer other than bool, i8 "
            "and u8 as inputs or outputs, and are refused. [formats.md](formats.md) has the "
            "limits of single ops."
        ),
        "With `tests/conformance/requirements.txt` installed, this page is written by:\n",
        "```sh\npython3 tests/conformance/run.py --build build\n```\n",
        _paragraph(
            "A test passes if it gives the expected values, within its own tolerance, in each of "
            "five ways: as given, on the reference kernels, with all inputs but the first made "
            "constants, with unknown dimensions, and with unknown ranks. The last two may be "
            "refused instead."
        ),
        "## Not supported\n",
        _paragraph(", ".join(f"`{op}`" for op in lacking) + "."),
        "## Tests set aside\n",
        "| Tests | Reason |\n|---|---|",
        *(f"| {', '.join(names)} | {reason} |" for reason, names in asides.items()),
        "\n## Supported\n",
        "An op with no numbers has no such node test.\n",
        "| Op | Passed | Refused | Set aside |\n|---|--:|--:|--:|",
    ]
    for op in known + beyond:
        cells = [
            counts[op][kind] or "" for kind in (Outcome.PASSED, Outcome.REFUSED, Outcome.SET_ASIDE)
        ]
        lines.append("| " + " | ".join(map(str, [op, *cells])) + " |")
    return "\n".join(lines) + "\n"
