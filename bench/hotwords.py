"""How many rare names come out right with and without --hotwords, and how many are made up.

    bench/hotwords.py -m parakeet

Every recording is given all the names, so most of them are names that it does not hold.
"""

import sys
import tempfile
from pathlib import Path

from real_speech import transcribe, units
from speech_sets import clips

NAMES = "Cresswell Delmonico Helstone Kaffar Lallie Margolotte Merneptah Mombi Newberg Nunkie Pipt"


def main() -> None:
    recordings = clips("librispeech", "chapters")
    for boosted in (False, True):
        flags = [*sys.argv[1:], *(["--hotwords", NAMES.replace(" ", ", ")] if boosted else [])]
        with tempfile.TemporaryDirectory() as folder:
            results = transcribe(recordings, flags, Path(folder))
        said = right = invented = 0
        for clip in recordings:
            reference, heard = units(clip.text, clip), units(results[clip.name]["text"], clip)
            for name in NAMES.lower().split():
                said += reference.count(name)
                right += min(reference.count(name), heard.count(name))
                invented += max(heard.count(name) - reference.count(name), 0)
        label = "with" if boosted else "without"
        print(f"{label:7} hotwords: {right} of {said} right, {invented} not said")


if __name__ == "__main__":
    main()
