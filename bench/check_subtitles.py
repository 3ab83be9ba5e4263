"""Lists the broken subtitle rules in SRT and WebVTT files. It shares no code with their writer."""

import argparse
import html
import re
import sys
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

TIME = r"(\d{2,}):([0-5]\d):([0-5]\d)[,.](\d{3})"
TIMING = re.compile(f"{TIME} --> {TIME}")
VOICE = re.compile(r"<v ([^>]*)>")
LABEL = re.compile(r"[\u200e\u202b]?((?:Speaker|Channel) \d+): ")


@dataclass
class Cue:
    start: int  # Milliseconds.
    end: int
    lines: list[str]
    speaker: str

    @property
    def text(self) -> str:
        return " ".join(self.lines)


@dataclass
class Rules:
    width: int = 42
    lines: int = 2
    longest: int = 7000
    shortest: int = 800
    columns_per_second: int = 20


def columns(text: str) -> int:
    return sum(
        2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
        if unicodedata.category(c) not in ("Mn", "Me", "Cf")
    )


def milliseconds(hours: str, minutes: str, seconds: str, thousandths: str) -> int:
    return ((int(hours) * 60 + int(minutes)) * 60 + int(seconds)) * 1000 + int(thousandths)


def parse(text: str) -> list[Cue]:
    """Raises ValueError for a file that is not well formed."""
    vtt = text.startswith("WEBVTT\n")
    blocks = [block.split("\n") for block in text.split("\n\n")[vtt:] if block]
    cues = []
    for number, block in enumerate(blocks, 1):
        if not vtt and block.pop(0) != str(number):
            raise ValueError(f"cue {number} has the wrong number")
        timing = TIMING.fullmatch(block[0]) if len(block) > 1 else None
        if not timing or any("-->" in line for line in block[1:]):
            raise ValueError(f"cue {number} is malformed")
        speaker = (VOICE if vtt else LABEL).match(block[1])
        lines = [re.sub(r"<[^>]*>" if vtt else r"</?u>", "", line) for line in block[1:]]
        cues.append(
            Cue(
                milliseconds(*timing.groups()[:4]),
                milliseconds(*timing.groups()[4:]),
                [html.unescape(line) for line in lines] if vtt else lines,
                speaker[1] if speaker else "",
            )
        )
    return cues


def cue_faults(cue: Cue, following: Cue | None, limit: float, rules: Rules) -> Iterator[str]:
    shown = cue.end - cue.start
    if shown <= 0 or cue.end > limit:
        yield "has no time of its own within the recording"
    if following and following.start < (cue.end if following.speaker == cue.speaker else cue.start):
        yield "runs into the next cue"
    if len(cue.lines) > rules.lines:
        yield f"has {len(cue.lines)} lines"
    for line in cue.lines:
        if not line or line != line.strip() or columns(line) > rules.width:
            yield f"has a bad line, {columns(line)} columns wide"
    if shown > rules.longest:
        yield f"lasts {shown} ms"
    # Reading time is owed only where there is room for it.
    room = min(following.start if following else limit, cue.start + rules.longest) - cue.end
    if room > 1 and shown < rules.shortest:
        yield f"lasts only {shown} ms"
    if room > 1 and columns(cue.text) * 1000 > rules.columns_per_second * shown:
        yield "is too fast to read"


def faults(cues: list[Cue], rules: Rules, duration: float | None = None) -> list[str]:
    """Without `duration`, in seconds, the recording is taken to end with its last cue."""
    limit = max((cue.end for cue in cues), default=0) if duration is None else duration * 1000 + 0.5
    return [
        f"cue {index + 1} ({cue.text}) {fault}"
        for index, cue in enumerate(cues)
        for fault in cue_faults(
            cue, cues[index + 1] if index + 1 < len(cues) else None, limit, rules
        )
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--max-line-width", type=int, default=Rules.width)
    parser.add_argument("--max-line-count", type=int, default=Rules.lines)
    arguments = parser.parse_args()
    rules = Rules(arguments.max_line_width, arguments.max_line_count)

    broken = 0
    for path in arguments.files:
        try:
            cues = parse(path.read_text(encoding="utf-8-sig"))
            found = faults(cues, rules)
        except (OSError, ValueError) as error:
            cues, found = [], [str(error)]
        brief = sum(cue.end - cue.start < rules.shortest for cue in cues)
        print(f"{path}: {len(cues)} cues, {len(found)} broken rules, {brief} under 0.8 s")
        for fault in found:
            print(f"  {fault}")
        broken += len(found)
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
