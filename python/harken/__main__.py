"""The `harken` command."""

import os
import sys

from harken import _core


def main() -> int:
    return _core.run_command([os.fsencode(word) for word in sys.argv])


if __name__ == "__main__":
    sys.exit(main())
