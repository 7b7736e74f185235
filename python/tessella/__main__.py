"""The `tessella` command, which is the C++ driver."""

import os
import sys
from pathlib import Path

from ._library import native


def main() -> None:
    os.execv(Path(native.__file__).parent / "bin" / "tessella", ["tessella", *sys.argv[1:]])


if __name__ == "__main__":
    main()
