"""The command lines and outputs of whisper.cpp and Const-me/Whisper."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import whisper_cpp_outputs as read
from checks import assert_says
from clips import OTHER, SENTENCE, ffmpeg, join, save, seconds, speak, wav, zeros
from desk import Desk, mode

TINY = ("-m", "tiny", "-ng", "-bs", 1)
# What the two programs list in their help, each with a value that is not its default.
HONOURED = """-t 2|-p 2|-ot 500|-on 3|-d 900|-mc 64|-ml 20|-sow|-bo 2|-bs 2|-lpt -0.5|-nth 0.3
|-tp 0.2|-tpi 0.1|-tr|-di|-nf|-otxt|-ovtt|-osrt|-olrc|-ocsv|-oj|-ojf|-of x|-np|-pc|-pp|-nt|-l de
|--print-confidence|-dl|--prompt -x|--carry-initial-prompt|-m x|-dtw tiny|-ls|-ng|-dev 0|-fa|-sns
|--vad|-vt 0.3|-nc|-gpu x|-owts"""
IGNORED = """-ac 768|-wt 0.2|-et 2.8|-debug|-fp x|-oved GPU|-nfa|--grammar-penalty 5|-vm x|-vspd 1
|-vsd 1|-vmsd 9|-vp 1|-vo 0.5"""
REFUSED = "-tdrz|-ps|--suppress-regex x|--grammar x|--grammar-rule x|-su"


def listed(flags: str) -> list[list[str]]:
    return [flag.split() for flag in flags.split("|")]


def quietly(desk: Desk, *arguments: Any, **options: Any) -> Any:
    """The toy model, which is given no speech."""
    return desk.run("whisper-cli", "-m", desk.model, "-ng", "-t", 1, *arguments, **options)


def contents(path: Path) -> str:
    return path.read_bytes().decode()


def test_every_output_holds_the_same_segments(desk: Desk) -> None:
    save(desk / "talk.wav", join(zeros(1), speak(SENTENCE), zeros(3), speak(OTHER)))
    (desk / "whisper-cli").symlink_to(desk.harken.path)
    flags = "-otxt -osrt -ovtt -ocsv -olrc -ojf -ls -pp -on 10 -l auto -dtw tiny -f talk.wav"
    result = type(desk.harken)(desk / "whisper-cli")(*TINY, *flags.split(), cwd=desk.folder)
    rows = read.printed(result.out)
    assert_says(rows[0][2], SENTENCE)
    assert_says(rows[-1][2], OTHER)
    assert rows[0][0] == pytest.approx(1000, abs=300)
    assert "auto-detected language: en (p = 0." in result.err
    assert "whisper_print_progress_callback: progress = 100%" in result.err

    files = {
        path.name[len("talk.wav.") :]: contents(path) for path in desk.folder.glob("talk.wav.*")
    }
    assert read.srt(files["srt"]) == read.vtt(files["vtt"]) == read.table(files["csv"]) == rows
    assert read.json_file(files["json"]) == rows
    assert read.lyrics(files["lrc"]) == [(start // 10, text) for start, _, text in rows]
    assert files["txt"].splitlines() == [text.strip() for _, _, text in rows]
    assert files["srt"].startswith("11\n")

    tokens = read.json_tokens(files["json"])
    assert "".join(text for _, _, text in tokens) == "".join(text for _, _, text in rows)
    times = [time for start, end, _ in tokens for time in (start, end)]
    assert times == sorted(times)
    assert [line.split("\t")[0] for line in files["score.txt"].splitlines()] == [
        t[2] for t in tokens
    ]
    whole = json.loads(files["json"])
    assert whole["model"]["audio"] == {"ctx": 1500, "state": 384, "head": 6, "layer": 4}
    assert (whole["model"]["type"], whole["model"]["vocab"]) == ("tiny", 51865)
    assert (whole["params"]["language"], whole["result"]["language"]) == ("auto", "en")
    assert whole["transcription"][0]["tokens"][0]["t_dtw"] == tokens[0][1] // 10


def test_an_excerpt_of_standard_input_is_printed_a_word_at_a_time(desk: Desk) -> None:
    start = seconds(speak(OTHER)) + 0.5
    audio = wav(join(speak(OTHER), zeros(1), speak(SENTENCE), zeros(1), speak(OTHER)))
    part = ("-ot", round(start * 1000), "-d", round(seconds(speak(SENTENCE)) * 1000) + 1000)
    result = desk.run(
        "whisper-cli", *TINY, *part, "-ml", 1, "-sow", "-osrt", "-np", "-", stdin=audio
    )
    rows = read.srt(result.out)
    assert_says("".join(text for _, _, text in rows))
    assert all(len(text.split()) == 1 and begin >= start * 1000 for begin, _, text in rows)
    assert result.err == "" and os.listdir(desk.folder) == []


def test_const_mes_names_and_layout_and_the_speakers_of_two_channels(desk: Desk) -> None:
    left, right = speak(SENTENCE), speak(OTHER)
    both = np.stack([join(left, zeros(1), 0 * right), join(0 * left, zeros(1), right)], axis=1)
    save(desk / "call.wav", both)
    result = desk.run("whisper-cli", *TINY, "-nc", "-di", "-otxt", "-osrt", "-f", "call.wav")
    rows = read.printed(result.out)
    assert [rows[0][2][:11], rows[-1][2][:11]] == ["(speaker 0)", "(speaker 1)"]
    bare = [(start, end, text[12:]) for start, end, text in rows]
    for name, parse, opening in [("call.srt", read.srt, ""), ("call.txt", read.printed, "\n")]:
        text = contents(desk / name)
        assert text.startswith("\ufeff") and text.count("\n") == text.count("\r\n")
        assert parse(opening + text[1:].replace("\r\n", "\n")) == bare


def test_the_language_alone_and_colours(desk: Desk) -> None:
    save(desk / "talk.wav", speak(SENTENCE))
    detected = desk.run("whisper-cli", *TINY, "-dl", "-np", "talk.wav")
    assert detected.out == "" and "auto-detected language: en (p = 0." in detected.err
    coloured = desk.run("whisper-cli", *TINY, "-pc", "-nt", "talk.wav").out
    assert re.fullmatch(r"\n(\x1b\[38;5;\d+m[^\x1b]+\x1b\[0m)+\n", coloured)
    assert_says(re.sub(r"\x1b.*?m", "", coloured))


def test_the_karaoke_script_lights_the_words_and_runs_nothing_else(desk: Desk) -> None:
    name = "it's a:$(touch ran).wav"
    save(desk / name, join(zeros(1), speak(SENTENCE)))
    desk.run("whisper-cli", *TINY, "-owts", name)
    script = ["bash", "-c", 'source "./$0.wts"', name]
    subprocess.run(script, cwd=desk.folder, check=True, stdin=subprocess.DEVNULL)
    frames = ffmpeg("-i", desk / f"{name}.mp4", "-r", 2, "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    pixels = np.frombuffer(frames, np.uint8).reshape(-1, 1200 * 120, 3).astype(int)
    green = (pixels[..., 1] > pixels[..., 0] + 40).sum(axis=1)
    assert green[1] == 0 < green[4] < green[6] < green[8]
    assert not (desk / "ran").exists()


def test_each_flag_is_taken_or_named(desk: Desk) -> None:
    def run(*flags: str) -> list[str]:
        result = desk.run("whisper-cli", *flags, "absent.wav", check=False)
        assert (result.code, result.out) == (2, "")
        return list(result.err.splitlines())

    absent = "harken: input file not found 'absent.wav'"
    unshortened = "harken: warning: the limit on the context does not shorten the prompt"
    assert run(*HONOURED.replace("|", " ").split()) == [unshortened, absent]
    assert run("-mc", "64") == [absent]
    assert run("-ac", "0", "-et", "2.40", "-wt", "0.01") == [absent]
    *warnings, last = run(*IGNORED.replace("|", " ").split())
    assert [line.split()[2] for line in warnings] == [flag[0] for flag in listed(IGNORED)]
    assert last == absent
    for flag in [*listed(REFUSED), ["-bs", "many"], ["-l", "elvish"], ["-ot", "-1"], ["-xyz"]]:
        (line,) = run(*flag)
        assert flag[0] in line
    missing = desk.run("whisper-cli", "-m", "models/ggml-base.bin", "a.wav", check=False)
    assert missing.code == 1 and "-m base.en" in missing.err
    described = desk.run("whisper-cli", "-h").out
    assert all(f" {flag[0]}" in described for flag in listed(f"{HONOURED}|{IGNORED}|{REFUSED}"))


def test_harkens_own_command_never_misreads_one(desk: Desk) -> None:
    shared = {"-l", "-m", "--prompt", "--carry-initial-prompt", "--vad", "-d"}
    flags = [
        flag for flag in listed(f"{HONOURED}|{IGNORED}|{REFUSED}|-la") if flag[0] not in shared
    ]
    for flag in [*flags, ["--translate"], ["--compute_type", "int8"], ["--batch_size=8"]]:
        result = desk.run(*flag, "talk.wav", check=False)
        assert result.code == 2, flag
        assert re.search(f"unknown option {flag[0]}; (write|leave it out)", result.err), result.err
    for line, ours in [
        ("-f talk.wav", "no flag before it"),
        ("-d 60000 talk.wav", "--end"),
        ("--device 0 talk.wav", "cuda:N"),
        ("-d 256 talk.wav", "--end"),  # Software drivers have such numbers in their names.
        ("-d 512 talk.wav", "--end"),
        ("serve -bs 2", "write --beam-size N\n"),
        ("serve -mc 0", "send max_context as a field"),
        ("serve --no-timestamps", "send no_timestamps as a field"),
        ("serve -ac 512", "leave it out, as the encoder"),
        ("serve --convert", "reads every format"),
        ("serve -nc", "another's text"),
        ("serve -osrt", "nothing like it"),
        ("bench -ml 16", "nothing like it"),
        ("serve -f talk.wav", "field file"),
        ("serve -nf", "temperature_inc=0"),
        ("live -ojf", "nothing like it"),
        ("live -owts", "nothing like it"),
        ("live -mc 0", "write nothing"),
        ("--hf_token secret talk.wav", "HF_TOKEN"),
        ("live -tr", "--task translate"),
    ]:
        result = desk.run(*line.split(), check=False)
        assert result.code == 2 and ours in result.err
    assert os.listdir(desk.folder) == []


def test_a_prompt_keeps_its_end_and_no_context_drops_it(desk: Desk) -> None:
    def said(*flags: str) -> str:
        prompt = " ".join(map(str, range(400)))
        return desk.run("whisper-cli", *TINY, "--prompt", prompt, *flags, "a.wav").err

    save(desk / "a.wav", zeros(1))
    assert "prompt is trimmed to the last" in said("--carry-initial-prompt")
    assert "does not shorten the prompt" in said("-mc", "64")
    without = said("-mc", "0")
    assert "prompt is dropped" in without and "trimmed" not in without


def test_a_script_gets_fresh_files_and_a_person_keeps_theirs(desk: Desk) -> None:
    def language(name: str = "out/x.json") -> str:
        return str(json.loads(contents(desk / name))["params"]["language"])

    save(desk / "a.wav", zeros(1))
    save(desk / "b.wav", zeros(2)).chmod(0o600)
    (desk / "out").mkdir()
    (desk / "out/x.json").touch()
    quietly(desk, "-oj", "-of", "out/x", "a.wav")
    assert (language(), mode(desk / "out/x.json")) == ("en", 0o644)
    quietly(desk, "-oj", "-of", "out/x", "-l", "de", "b.wav")
    assert (language(), mode(desk / "out/x.json")) == ("de", 0o600)

    (desk / "out/x.json").write_text("corrected")
    result = quietly(desk, "-oj", "-of", "out/x", "a.wav", check=False)
    assert result.code == 1 and "x.2.json" in result.err
    assert (contents(desk / "out/x.json"), language("out/x.2.json")) == ("corrected", "en")
    quietly(desk, "-oj", "-of", "out/x", "--overwrite", "a.wav")
    assert language() == "en"


def test_a_bad_input_costs_only_its_own_output(desk: Desk) -> None:
    (desk / "junk.wav").write_text("no audio")
    save(desk / "a.wav", zeros(1))
    lines = ["-m", desk.model, "-ng", "-ovtt", "absent.wav", "junk.wav", "a.wav"]
    lines += ["-of", "first", "-of", "second", "-of", "third name", ""]
    (desk / "arguments").write_text("\r\n".join(map(str, lines)))
    result = desk.run("whisper-cli", "@arguments", check=False)
    assert result.code == 1 and "absent.wav" in result.err and "junk.wav" in result.err
    assert [path.name for path in desk.folder.glob("*.vtt")] == ["third name.vtt"]
