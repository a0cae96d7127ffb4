"""Counts one framework's verdicts, and reports them."""

import re
from collections import Counter, defaultdict

from differential.judge import Outcome


def _cause(message):
    """Without the names and numbers that differ from model to model."""
    return re.sub(r"\d+", "N", re.sub(r"(node|layer|[A-Z]\w+) '[^']*'", r"\1", message))[:160]


class Tally:
    def __init__(self):
        self.models = Counter()  # A model fares as its worst file does.
        self.regressions = 0
        self._files = defaultdict(Counter)
        self._kinds = set()
        self._causes = {"refused": defaultdict(list), "rejected": defaultdict(list)}

    def reject(self, seed, reason):
        self._causes["rejected"][_cause(reason.strip().partition("\n")[0])].append(seed)

    def add(self, seed, sample, verdicts):
        self.models[max(verdict.outcome for verdict in verdicts)] += 1
        self._kinds.update(sample.kinds)
        for verdict in verdicts:
            self._files[verdict.format][verdict.outcome] += 1
        for cause in {_cause(v.detail) for v in verdicts if v.outcome == Outcome.REFUSED}:
            self._causes["refused"][cause].append(seed)

    def print_causes(self, which, most):
        ranked = sorted(self._causes[which].items(), key=lambda item: -len(item[1]))
        for cause, seeds in ranked[:most]:
            print(f"  {len(seeds):4} {which}, as seed {seeds[0]}: {cause}")

    def print_counts(self, framework):
        def line(counts):
            parts = (f"{counts[outcome]} {outcome.name.lower()}" for outcome in Outcome)
            return ", ".join(parts)

        rejected = sum(map(len, self._causes["rejected"].values()))
        print(
            f"{framework}: {self.models.total()} models of {len(self._kinds)} kinds of op: ", end=""
        )
        print(f"{line(self.models)}; the framework rejected {rejected} more")
        for name, counts in self._files.items():
            print(f"  {name}: {line(counts)}")
