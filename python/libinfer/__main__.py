"""The `infer` command."""

import os
import signal
import sys

from . import _native


def main() -> int:
    if sys.argv[1:2] == ["compare"]:
        from ._compare.command import compare

        return compare(sys.argv[2:])
    for number in signal.SIGINT, signal.SIGPIPE:
        signal.signal(number, signal.SIG_DFL)
    return _native.command([os.fsencode(word) for word in sys.argv])


if __name__ == "__main__":
    sys.exit(main())
