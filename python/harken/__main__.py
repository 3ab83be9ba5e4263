"""The `harken` command."""

import os
import sys

from harken import _core


def main() -> int:
    return _core.run_command([b"harken", *map(os.fsencode, sys.argv[1:])])


if __name__ == "__main__":
    sys.exit(main())
