"""The random choices that make a model, recorded so that it can be made again, or smaller."""

import random

import numpy as np


class Draw:
    """A generator takes every choice from here, and lists the plainest alternative first.

    The record holds a number for each choice, and a list of records for each call of `steps`.
    Given a record, the choices repeat it, and are the plainest where it has nothing to say.
    """

    def __init__(self, source, record=()):
        self._source = source  # Null when a record is replayed.
        self._script = iter(record)
        self.record = []

    @classmethod
    def seeded(cls, seed):
        return cls(random.Random(seed))

    @classmethod
    def replaying(cls, record):
        return cls(None, record)

    def _choose(self, count, fresh):
        given = fresh(self._source) if self._source else next(self._script, 0)
        self.record.append(given if isinstance(given, int) and given < count else 0)
        return self.record[-1]

    def integer(self, low, high):
        """Both ends included."""
        count = int(high - low + 1)
        return int(low) + self._choose(count, lambda source: source.randrange(count))

    def chance(self, probability):
        return bool(self._choose(2, lambda source: int(source.random() < probability)))

    def pick(self, choices, weights=None):
        choices = list(choices)
        indices = range(len(choices))
        return choices[self._choose(len(choices), lambda s: s.choices(indices, weights)[0])]

    def shuffled(self, items):
        rest = list(items)
        return [rest.pop(self.integer(0, len(rest) - 1)) for _ in range(len(rest))]

    def subset(self, items, probability=0.5):
        return [item for item in items if self.chance(probability)]

    def numpy(self):
        """A generator for the values of weights and inputs."""
        return np.random.default_rng(self.integer(0, 2**31))

    def steps(self, least, most):
        """A Draw for each of several parts, such as layers, any of which shrinking may drop."""
        if self._source:
            parts = [Draw(self._source) for _ in range(self._source.randint(least, most))]
        else:
            given = next(self._script, [])
            records = given[:most] if isinstance(given, list) else []
            parts = [Draw.replaying(r) for r in records + [[]] * (least - len(records))]
        self.record.append([part.record for part in parts])
        return parts


def size_of(record):
    """Orders records from the simplest: by their steps, and then by their numbers."""
    inner = [size_of(step) for entry in record if isinstance(entry, list) for step in entry]
    numbers = sum(entry for entry in record if isinstance(entry, int))
    return sum(steps + 1 for steps, _ in inner), numbers + sum(total for _, total in inner)


def _replaced(items, index, *new):
    return [*items[:index], *new, *items[index + 1 :]]


def _without_a_step(record):
    for i, entry in enumerate(record):
        for k in reversed(range(len(entry))) if isinstance(entry, list) else []:
            yield _replaced(record, i, _replaced(entry, k))
            for step in _without_a_step(entry[k]):
                yield _replaced(record, i, _replaced(entry, k, step))


def _with_a_plain_choice(record):
    for i, entry in enumerate(record):
        if isinstance(entry, list):
            for k, step in enumerate(entry):
                for plainer in _with_a_plain_choice(step):
                    yield _replaced(record, i, _replaced(entry, k, plainer))
        elif entry:
            yield _replaced(record, i, 0)


def shrink(record, still_fails, attempts):
    """`still_fails` replays a record, and gives what it drew if that fails too."""
    tried = set()
    while len(tried) < attempts:
        for candidate in [*_without_a_step(record), *_with_a_plain_choice(record)]:
            if repr(candidate) in tried or len(tried) == attempts:
                continue
            tried.add(repr(candidate))
            drawn = still_fails(candidate)
            if drawn is not None and size_of(drawn) < size_of(record):
                record = drawn
                break
        else:
            break
    return record
