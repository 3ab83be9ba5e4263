import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from toy_model import save_model

ROOT = Path(__file__).resolve().parent.parent
# A CPU's own default is a download of 2.5 GB. The tests of that default unset this.
os.environ.setdefault("HARKEN_MODEL", "base")
# Under nohup, commands would inherit an ignored SIGHUP, and the tests that send one would hang.
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@dataclass
class Result:
    code: int
    out: str
    err: str


@dataclass
class Harken:
    """Runs the real command. Its output must be valid UTF-8."""

    path: Path

    def __call__(self, *args, stdin=b"", env=None, check=True, **options):
        run = subprocess.run(
            [self.path, *map(str, args)],
            input=stdin,
            capture_output=True,
            env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
            **{"timeout": 1800, **options},
        )
        result = Result(run.returncode, run.stdout.decode(), run.stderr.decode(errors="replace"))
        assert not check or result.code == 0, result.err
        return result


@pytest.fixture(scope="session")
def harken():
    path = Path(os.environ.get("HARKEN_BINARY", ROOT / "build/bin/harken")).resolve()
    assert path.is_file(), f"{path} is not built; run scripts/test"
    return Harken(path)


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """The folder of a model that greets whatever it hears."""
    return save_model(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="session")
def test_data():
    """The folder of real recordings, which are not ours to distribute."""
    if not os.environ.get("HARKEN_TEST_DATA"):
        pytest.skip("HARKEN_TEST_DATA is not set")
    return Path(os.environ["HARKEN_TEST_DATA"]).resolve()
