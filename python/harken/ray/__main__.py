"""python -m harken.ray"""

import argparse
import sys
from typing import Any

from harken import Error, InvalidArgumentError
from harken.ray import find_recordings, transcribe
from harken.ray.rows import spelled


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m harken.ray",
        description="Transcribes recordings on a Ray cluster. Run it again to resume.",
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a folder, a recording or a manifest")
    add("-o", "--output", metavar="FOLDER", help="where the rows go")
    add("-m", "--model", help="tiny to large-v3, turbo, a Hugging Face id, or a path on every node")
    add("-f", "--format", choices=["parquet", "jsonl"], type=str.lower, help="default: parquet")
    add("-l", "--language", help="default: detected")
    add("-d", "--device", help="default: each worker's GPU, else its CPU")
    add("--task", choices=["transcribe", "translate"])
    add("--weights", choices=["auto", "f32", "f16", "int8", "int4", "fp8"])
    add("--beam-size", type=int, metavar="N", help="default: 5; 1 is greedy")
    add("--word-timestamps", action="store_true")
    add("--prompt", metavar="TEXT", help="context for the start of each recording")
    add("--hotwords", metavar="TEXT", help="names and terms to expect")
    add("--diarize", choices=["voices", "channels"], help="how to label speakers")
    add("--speakers", metavar="N", help="how many voices there are, as in 2 or 2-4")
    add("--speaker", action="append", metavar="NAME=FILE", help="name whoever sounds like that")
    add("--threads", type=int, metavar="N", help="of each CPU worker; default: one a core")
    add("--workers", type=int, metavar="N", help="default: one for each GPU, else each node")
    add("--address", help="of the cluster; default: the one that is running here, else a new one")
    add("--list", action="store_true", help="only print the recordings that the inputs name")
    return parser


def _run(arguments: dict[str, Any]) -> int:
    if arguments.pop("list", False):
        print(*map(spelled, find_recordings(arguments["inputs"])), sep="\n")
        return 0
    if "output" not in arguments or "model" not in arguments:
        raise InvalidArgumentError("name the output and the model, as in '-o out -m turbo'")
    if named := arguments.pop("speaker", None):
        if not all("=" in typed for typed in named):
            raise InvalidArgumentError("--speaker takes a name and a file, as in Ada=ada.wav")
        arguments["known_speakers"] = dict(typed.split("=", 1) for typed in named)
    summary = transcribe(**arguments)
    print(
        f"Transcribed {summary.done} ({summary.audio_seconds / 3600:.2f} hours), "
        f"skipped {summary.skipped} already done, and {summary.failed} failed",
        file=sys.stderr,
    )
    return 1 if summary.failed else 0


def main() -> int:
    try:
        return _run(vars(_parser().parse_args()))
    except Error as error:
        print(f"harken: {error}", file=sys.stderr)
        return 2 if isinstance(error, InvalidArgumentError) else 1
    except KeyboardInterrupt:
        print("Interrupted. Run the same command again to go on.", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main())
