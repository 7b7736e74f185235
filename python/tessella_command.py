"""The `tessella` command, which is the C++ driver. It stands outside the package, so that nothing else is loaded."""

import os
import sys


def main() -> None:
    os.execv(os.path.join(os.path.dirname(__file__), "tessella", "bin", "tessella"), ["tessella", *sys.argv[1:]])
