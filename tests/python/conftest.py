import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# The module is built beside the command.
if not os.environ.get("HARKEN_INSTALLED"):
    binary = Path(os.environ.get("HARKEN_BINARY", ROOT / "build/bin/harken")).resolve()
    sys.path.insert(0, str(binary.parents[1] / "python"))


@pytest.fixture(scope="session")
def cli(harken):
    """The command, under a name that does not hide the module's."""
    return harken


@pytest.fixture(scope="session")
def model():
    import harken

    with harken.Model("tiny", device="cpu") as loaded:
        yield loaded


@pytest.fixture(scope="session")
def talk(tmp_path_factory):
    from spoken import MORNING, save, speak

    return save(tmp_path_factory.mktemp("talk") / "talk.wav", speak(MORNING))
