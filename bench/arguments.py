"""The start of a benchmark's command line."""

import argparse
from pathlib import Path


def harken_parser(description: str, passes_flags_on: bool = False) -> argparse.ArgumentParser:
    """With --harken. A flag that is meant for that program must not pass for an abbreviation."""
    parser = argparse.ArgumentParser(
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=not passes_flags_on,
    )
    built = Path(__file__).resolve().parents[1] / "build" / "bin" / "harken"
    parser.add_argument("--harken", type=Path, default=built, help="the program to run")
    return parser
