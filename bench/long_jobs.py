"""Times whole commands, from disk to subtitles, on three long inputs.

  flac   19 hours in 32 files
  opus   10 hours in 120 files
  wav    one file of 3 hours

They repeat the clips of $HARKEN_TEST_DATA/speech/librispeech. ffmpeg makes one file of each kind in
--seeds, unless it is there, so a machine without ffmpeg can be given that folder. Flags that this
script does not know go to harken.
"""

import shutil
import statistics
import subprocess
import tempfile
import wave
from dataclasses import dataclass
from pathlib import Path

from archive import timed_run
from arguments import harken_parser
from speech_sets import clips


@dataclass(frozen=True)
class Input:
    hours: float
    files: int

    @property
    def seconds_each(self) -> float:
        return 3600 * self.hours / self.files


INPUTS = {"flac": Input(19, 32), "opus": Input(10, 120), "wav": Input(3, 1)}


def seed(kind: str, folder: Path) -> Path:
    """The clips joined once as WAV, and otherwise repeated to the length of one file."""
    path = folder / f"seed.{kind}"
    if path.exists():
        return path
    if kind == "wav":
        sources = [clip.path for clip in clips("librispeech")]
        flags = [part for source in sources for part in ("-i", str(source))]
        flags += ["-filter_complex", f"concat=n={len(sources)}:v=0:a=1"]
    else:
        flags = ["-stream_loop", "-1", "-i", str(seed("wav", folder))]
        flags += ["-t", str(INPUTS[kind].seconds_each)]
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *flags, path], check=True)
    return path


def loop_wav(source: Path, target: Path, seconds: float) -> None:
    with wave.open(str(source)) as reader, wave.open(str(target), "wb") as writer:
        writer.setparams(reader.getparams())
        while left := round(seconds * reader.getframerate()) - writer.tell():
            reader.rewind()
            writer.writeframes(reader.readframes(left))


def fill(archive: Path, kind: str, source: Path) -> None:
    if kind == "wav":
        loop_wav(source, archive / "long.wav", INPUTS[kind].seconds_each)
        return
    for index in range(INPUTS[kind].files):
        shutil.copyfile(source, archive / f"{index:03}.{kind}")


def main() -> None:
    parser = harken_parser(__doc__, passes_flags_on=True)
    parser.add_argument("--inputs", nargs="+", choices=list(INPUTS), default=list(INPUTS))
    parser.add_argument("--seeds", type=Path, default=Path(__file__).parents[1] / "build" / "seeds")
    parser.add_argument("--rounds", type=int, default=3)
    args, flags = parser.parse_known_args()
    args.seeds.mkdir(parents=True, exist_ok=True)

    command = [str(args.harken.resolve()), *flags]
    for kind in args.inputs:
        size = INPUTS[kind]
        with tempfile.TemporaryDirectory() as archive:
            fill(Path(archive), kind, seed(kind, args.seeds))
            times = [timed_run(command, Path(archive), size.files) for _ in range(args.rounds)]
        print(f"{kind}: {3600 * size.hours / statistics.median(times):,.0f} times real time")


if __name__ == "__main__":
    main()
