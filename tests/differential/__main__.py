"""python -m differential FRAMEWORK[=COUNT]..., from the tests folder."""

import argparse
import contextlib
import itertools
import sys
import textwrap
from pathlib import Path

from conformance.driver import BACKENDS, Driver

from differential.draw import shrink
from differential.judge import Outcome, judge
from differential.sample import Sample
from differential.tally import Tally
from differential.workshop import Workshop

REPOSITORY = Path(__file__).parents[2]
GENERATORS = {
    "keras2": "differential.keras_models.keras2",
    "keras2-ops": "differential.keras_models.ops2",
    "keras3": "differential.keras_models.keras3",
    "keras3-ops": "differential.keras_models.ops3",
    "networks": "differential.networks",
    "onnx": "differential.onnx_graphs.generator",
    "pytorch": "differential.pytorch_exports.generator",
    "tensorflow": "differential.tensorflow_graphs.generator",
    "tensorflow-whole": "differential.tensorflow_graphs.whole.generator",
    "tflite": "differential.tflite_models.programs",
    "tflite-layers": "differential.tflite_models.layers",
    "tflite-ops": "differential.tflite_models.assembled",
}


def parse_options():
    parser = argparse.ArgumentParser(description=sys.modules[__package__].__doc__)
    add = parser.add_argument
    add("runs", nargs="+", metavar="FRAMEWORK[=COUNT]", help=f"among {', '.join(GENERATORS)}")
    add("--seed", type=int, default=0, help="the first model's")
    add("--build", type=Path, default=REPOSITORY / "build", help="has conformance_driver")
    add("--baseline", type=Path, help="another build: what it gets right must not be refused")
    add("--backend", choices=BACKENDS, default="auto")
    add("--formats", nargs="+", help="save in these only")
    add("--work", type=Path, default=REPOSITORY / "build-differential", help="where models go")
    add("--reuse", action="store_true", help="take the models that an earlier run left there")
    add("--shrink", type=int, default=60, metavar="ATTEMPTS", help="for each wrong model")
    add("--causes", type=int, default=15, help="how many causes of refusal to list")
    add("--rejections", type=int, default=0, help="the same for the framework's own")
    add("--most-refused", type=float, default=0.03, help="the share of all models that passes")
    return parser.parse_args()


class Comparison:
    """libinfer against one framework."""

    def __init__(self, framework, options, stack):
        self._options = options
        self._work = options.work.resolve() / framework
        self._work.mkdir(parents=True, exist_ok=True)

        def own(resource):
            return stack.enter_context(contextlib.closing(resource))

        self._workshop = own(Workshop(GENERATORS[framework], options.formats, self._work / "log"))
        self._driver = own(Driver(options.build))
        self._baseline = options.baseline and own(Driver(options.baseline))
        self.tally = Tally()

    def check(self, seed):
        folder = self._work / str(seed)
        make = self._workshop.recall if self._options.reuse else self._workshop.make
        sample, record = make(folder, seed)
        if not isinstance(sample, Sample):
            self.tally.reject(seed, sample)
            return
        verdicts = self._judge(sample, folder)
        self.tally.add(seed, sample, verdicts)
        for saved, verdict in zip(sample.files, verdicts, strict=True):
            if verdict.outcome == Outcome.REFUSED and self._was_right(saved, folder):
                self.tally.regressions += 1
                print(f"{folder / saved.path} is right in the baseline, but: {verdict.detail}")
        if any(verdict.outcome == Outcome.WRONG for verdict in verdicts):
            if self._options.shrink:
                folder = self._work / f"{seed}-shrunk"
                sample = self._shrunk(folder, seed, record)
            self._report(sample, folder)

    def _was_right(self, saved, folder):
        baseline = self._baseline
        return baseline and judge(saved, folder, baseline, "auto").outcome == Outcome.RIGHT

    def _judge(self, sample, folder):
        return [judge(file, folder, self._driver, self._options.backend) for file in sample.files]

    def _wrong(self, sample, folder):
        return [v for v in self._judge(sample, folder) if v.outcome == Outcome.WRONG]

    def _shrunk(self, folder, seed, record):
        def still_fails(candidate):
            sample, drawn = self._workshop.make(folder, seed, candidate)
            return drawn if isinstance(sample, Sample) and self._wrong(sample, folder) else None

        smallest = shrink(record, still_fails, self._options.shrink)
        return self._workshop.make(folder, seed, smallest)[0]

    def _report(self, sample, folder):
        print(f"{folder} is wrong")
        for verdict in self._wrong(sample, folder):
            print(f"  {verdict.format}: {verdict.detail}")
        print(textwrap.indent(sample.description, "    "), flush=True)


def main():
    options = parse_options()
    tallies = []
    for run in options.runs:
        framework, _, count = run.partition("=")
        count = int(count or 100)
        with contextlib.ExitStack() as stack:
            comparison = Comparison(framework, options, stack)
            tally = comparison.tally
            for tried in itertools.count():
                if tally.models.total() == count:
                    break
                if tried > 10 * tally.models.total() + 50:
                    sys.exit(f"{framework} rejects nearly all that is drawn")
                comparison.check(options.seed + tried)
        tally.print_counts(framework)
        tally.print_causes("refused", options.causes)
        tally.print_causes("rejected", options.rejections)
        tallies.append(tally)
    right, refused, wrong = (sum(t.models[outcome] for t in tallies) for outcome in Outcome)
    failed = wrong + sum(tally.regressions for tally in tallies)
    print(f"differential: {right} passed, {failed} failed, {refused} skipped")
    return int(failed > 0 or refused > options.most_refused * (right + refused + wrong))


if __name__ == "__main__":
    sys.exit(main())
