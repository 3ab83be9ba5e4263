"""Times the web page in Chromium on a long transcript: opening it, typing in it and editing it.

Each time runs from the event to the end of the first frame that shows its result. It needs the
Python packages of the tests, chromium and ffmpeg.
"""

import json
import random
import statistics
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from arguments import harken_parser
from server_memory import serve

WORDS = "we left the harbour before dawn while the whole town slept and nobody saw us go".split()
TYPED = " and then the wind turned, so we put in at the island for the night" * 3

# Runs before the page's own scripts. A message that is posted in a frame arrives after its paint.
PROBE = """
const painted = () => new Promise((done) => requestAnimationFrame(() => {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => done(performance.now());
  port2.postMessage(0);
}));
let began = 0;
addEventListener("change", (event) => { began = event.timeStamp; }, true);
window.opened = new Promise((done) => new MutationObserver(async (_, observer) => {
  if (!document.querySelector(".words")) return;
  observer.disconnect();
  done(await painted() - began);
}).observe(document, { childList: true, subtree: true }));
window.delays = [];
addEventListener("keydown", ({ key, timeStamp }) => {
  if (key !== "Control") delays.push(painted().then((time) => time - timeStamp));
}, true);
"""


def transcript(hours: float) -> dict[str, object]:
    """At 180 words a minute, of which one in twenty is doubtful."""
    chance = random.Random(0)
    segments = []
    for start in range(0, round(hours * 3600), 4):
        texts = [f" {word}" for word in chance.choices(WORDS, k=12)]
        words = [
            {
                "word": text,
                "start": round(start + 0.3 * at, 3),
                "end": round(start + 0.3 * (at + 1), 3),
                "probability": 0.3 if chance.random() < 0.05 else 0.95,
            }
            for at, text in enumerate(texts)
        ]
        times = {"start": start, "end": words[-1]["end"], "speaker": f"Speaker {start // 20 % 3}"}
        segments.append({**times, "text": "".join(texts), "tokens": [1234] * 14, "words": words})
    return {"segments": segments, "language": "en"}


def report(name: str, milliseconds: list[float]) -> None:
    ordered = sorted(milliseconds)
    median, high = statistics.median(ordered), ordered[round(0.95 * (len(ordered) - 1))]
    print(f"{name:34} {len(ordered):5} {median:8.0f} {high:8.0f} {ordered[-1]:8.0f}", flush=True)


def report_keys(page: Page, name: str) -> None:
    report(name, page.evaluate("Promise.all(delays.splice(0))"))


def wait_until_saved(page: Page) -> None:
    page.wait_for_function("() => dispatchEvent(new Event('beforeunload', {cancelable: true}))")


def measure_editing(page: Page, seconds: float) -> None:
    page.get_by_label("Position").fill(str(round(seconds / 2)))
    page.locator(".current .words").focus()
    page.keyboard.type(TYPED, delay=60)
    report_keys(page, "A keystroke")
    page.get_by_role("button", name="Play", exact=True).click()
    page.keyboard.type(TYPED, delay=60)
    report_keys(page, "A keystroke during playback")
    page.get_by_role("button", name="Pause").click()
    for _ in range(30):
        page.keyboard.press("Control+d", delay=100)
    report_keys(page, "Next doubtful word")
    page.keyboard.press("Control+f")
    page.keyboard.type("harbour", delay=100)
    report_keys(page, "A keystroke in Find")
    page.get_by_label("Replace with").fill("port")
    page.get_by_role("button", name="Replace all").press("Enter")
    report_keys(page, page.locator(".said").inner_text().rstrip("."))


def main() -> None:
    parser = harken_parser(__doc__)
    parser.add_argument("--hours", type=float, default=3)
    parser.add_argument("--rounds", type=int, default=5, help="of opening it")
    parser.add_argument("--chromium", default="/usr/bin/chromium")
    arguments = parser.parse_args()
    seconds = arguments.hours * 3600
    with (
        tempfile.TemporaryDirectory() as name,
        serve(arguments.harken) as server,
        sync_playwright() as playwright,
    ):
        files = [Path(name) / "talk.json", Path(name) / "talk.flac"]
        files[0].write_text(json.dumps(transcript(arguments.hours)))
        sound = f"-f lavfi -i sine=200:sample_rate=8000:duration={seconds} -compression_level 0"
        subprocess.run(["ffmpeg", "-v", "error", *sound.split(), files[1]], check=True)
        print(f"{'Milliseconds':34} {'count':>5} {'median':>8} {'95%':>8} {'most':>8}")
        first, again = [], []
        for index in range(arguments.rounds):
            # A profile on disk, as people have. The usual context keeps its storage in memory.
            with playwright.chromium.launch_persistent_context(
                Path(name) / str(index),
                executable_path=arguments.chromium,
                args=["--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1"],
                viewport={"width": 1440, "height": 1000},
            ) as context:
                context.add_init_script(PROBE)
                page = context.new_page()
                page.goto(f"http://127.0.0.1:{server.port}")
                with page.expect_request_finished(lambda request: "waveform" in request.url):
                    page.set_input_files("#files", files)
                    first.append(page.evaluate("opened"))
                wait_until_saved(page)
                page.reload()
                again.append(page.evaluate("opened"))
                if index == arguments.rounds - 1:
                    report("Opening the file", first)
                    report("Reloading the page", again)
                    measure_editing(page, seconds)


if __name__ == "__main__":
    main()
