"""With no flags, the transcript is what was said, in its own language, and nothing else."""

import json
import re

import numpy as np
import pytest

from clips import RATE, first, join, load, save, tone, wav, zeros
from real_speech import times_written
from speech_sets import clips

BASE = ("-m", "base", "-d", "cpu")
AUSTEN = "And Mr. John Dashwood had then leisure to consider how much there might be prudently"


@pytest.fixture
def hear(harken, tmp_path):
    def run(audio, *flags):
        path = save(tmp_path / "in.wav", audio)
        return json.loads(harken(*BASE, path, "-f", "json", "-o", "-", *flags).out)

    return run


@pytest.fixture
def hear_live(harken):
    def run(audio, *flags):
        printed = harken("live", "-", *BASE, "-f", "json", *flags, stdin=wav(audio))
        events = [json.loads(line) for line in printed.out.splitlines()]
        return "".join(e["text"] for e in events if e["type"] == "final"), printed.err

    return run


@pytest.fixture(scope="module")
def said(test_data):
    """The audio and text of a clip, by its name."""
    known = {clip.path.stem: clip for clip in clips("multilingual", "librispeech", "longform")}
    return lambda name: (load(known[name].path), known[name].text)


@pytest.fixture(scope="module")
def austen(test_data):
    return load(test_data / "speech/alignments/austen-0870.flac")


def languages_of(result):
    codes = [segment["language"] for segment in result["segments"]]
    return [code for code, before in zip(codes, [None, *codes], strict=False) if code != before]


@pytest.mark.parametrize(
    ("names", "languages", "pause"),
    [
        (("jfk", "fleurs-es-002"), ["en", "es"], 0),
        (("fleurs-de-001", "jfk"), ["de", "en"], 0.6),
        (("fleurs-es-002", "fleurs-de-004"), ["es", "de"], 0),
    ],
)
def test_two_languages_in_one_window_are_each_written_once(hear, said, names, languages, pause):
    (early, early_text), (late, late_text) = map(said, names)
    result = hear(join(early, zeros(pause), late))
    assert [times_written(text, result["text"]) for text in (early_text, late_text)] == [1, 1]
    assert languages_of(result) == languages


@pytest.fixture(scope="module")
def interview(said):
    turns = [said(n) for n in ("1188-133604-0002", "fleurs-de-001", "fleurs-de-002", "jfk")]
    return join(*(join(audio, zeros(0.4)) for audio, _ in turns)), [text for _, text in turns]


def test_a_change_of_language_is_followed_there_and_back(hear, interview):
    audio, texts = interview
    result = hear(audio)
    assert [times_written(text, result["text"]) for text in texts] == [1] * len(texts)
    assert languages_of(result) == ["en", "de", "en"]


def test_a_change_of_language_is_followed_live(hear_live, interview):
    audio, texts = interview
    heard, _ = hear_live(audio, "--no-previews")
    assert [times_written(text, heard) for text in texts] == [1] * len(texts)


def test_a_named_language_is_obeyed_with_a_warning(hear, hear_live, said):
    audio = join(said("jfk")[0], zeros(4), said("fleurs-de-001")[0])
    result = hear(audio, "-l", "en")
    assert result["language"] == "en"
    assert not any("language" in segment for segment in result["segments"])
    assert re.search(r"German rather than English from 0:1\d to", " ".join(result["warnings"]))
    assert "German rather than English" in hear_live(audio, "-l", "en", "--no-previews")[1]


def test_a_list_limits_the_choice(hear, said):
    assert set(languages_of(hear(said("fleurs-es-002")[0], "-l", "de,en"))) <= {"de", "en"}


def rumble(duration):
    spectrum = np.fft.rfft(np.random.default_rng(1).normal(size=round(duration * RATE)))
    hertz = np.fft.rfftfreq(round(duration * RATE), 1 / RATE)
    noise = np.fft.irfft(spectrum / (hertz + 10) / (1 + (hertz / 150) ** 4))
    return 0.15 * noise / noise.std()


@pytest.mark.parametrize(
    "under",
    [rumble(10), zeros(10) + 0.05, zeros(10) - 0.4, tone(10, 50)],
    ids=["rumble", "offset", "large offset", "hum"],
)
def test_speech_is_heard_over_what_lies_below_it(hear, hear_live, austen, under):
    audio = under + 0.07 * first(10, join(zeros(1), austen, zeros(3)))
    assert times_written(AUSTEN, hear(audio)["text"]) == 1
    assert times_written(AUSTEN, hear_live(audio, "--no-previews")[0]) == 1


def test_singing_that_the_detector_misses_is_written(hear, test_data):
    song = test_data / "speech/songs/fantasma.opus"
    rows = [row.split("\t") for row in song.with_suffix(".words.tsv").read_text().splitlines()]
    sung = " ".join(word for start, _, word in rows if 48 < float(start) < 76)
    assert times_written(sung, hear(load(song)[: 78 * RATE])["text"]) >= 1


def test_speech_under_louder_music_is_written(hear, austen, test_data):
    music = first(25, load(test_data / "speech/music/sweet-waltz.opus"))
    speech = first(25, join(zeros(15), austen, zeros(5)))
    audio = 0.05 * (1.5 * music / music.std() + speech / austen.std())
    assert times_written(AUSTEN, hear(audio)["text"]) == 1


@pytest.mark.parametrize("flags", [(), ("--prompt", "Thank you all for coming here tonight.")])
def test_sounds_and_music_give_no_text(harken, test_data, tmp_path, flags):
    sounds = sorted(test_data.glob("speech/sounds/*.opus"))[::15]
    sounds += [test_data / "speech/sounds/clock-tick-1-21934-A.opus"]
    sounds += [test_data / "speech/music/vibe-ace.opus"]
    harken(*BASE, *set(sounds), "-f", "txt", "-o", tmp_path, *flags)
    assert {path.read_text() for path in tmp_path.glob("*.txt")} == {""}


@pytest.mark.parametrize(
    ("flags", "traditional"),
    [
        (("-l", "zh-TW"), True),
        (("-l", "zh_Hant"), True),
        (("--prompt", "這是今天的新聞，我們來聽聽。"), True),
        (("-l", "zh-CN"), False),
        ((), False),
    ],
)
def test_chinese_keeps_one_writing_system(hear, said, flags, traditional):
    sentences = [join(said(f"aishell1-{n}")[0], zeros(0.4)) for n in (0, 1, 2, 3, 4, 3, 1, 4, 0)]
    segments = hear(join(*sentences), *flags)["segments"]
    wanted, other = "經們場體運動長類設電", "经们场体运动长类设电"
    if not traditional:
        wanted, other = other, wanted
    windows = {segment["seek"] for segment in segments}
    assert len(windows) > 1
    for seek in windows:
        text = set("".join(segment["text"] for segment in segments if segment["seek"] == seek))
        assert text & set(wanted) and not text & set(other) and "。" in text


def test_hindi_that_was_asked_for_is_in_devanagari(hear, test_data):
    for clip in [clip for clip in clips("languages") if clip.language == "hi"][:3]:
        letters = "".join(filter(str.isalpha, hear(load(clip.path), "-l", "hi")["text"]))
        assert re.fullmatch("[\u0900-\u097f]+", letters)


@pytest.mark.parametrize("model", ["base", pytest.param("small", marks=pytest.mark.full)])
@pytest.mark.parametrize("names", ["Balaam, Uncas, Carey, Carpanedo", "Carpanedo", "Miércoles"])
def test_hotwords_delete_nothing(hear, said, model, names):
    text = hear(said("fleurs-es-004")[0], "--hotwords", names, "-m", model)["text"].lower()
    assert text.startswith(" carpan") and "miércoles" in text


@pytest.mark.parametrize("pause", [0.4, 1.2])
def test_a_hesitation_does_not_close_a_live_sentence(hear_live, test_data, pause):
    closed = 0
    recordings = sorted(test_data.glob("speech/timit/*-sx*.opus"))[:6]
    for path in recordings:
        words = path.with_suffix(".words.tsv").read_text().splitlines()
        audio, cut = load(path), round(float(words[2].split("\t")[1]) * RATE)
        text, _ = hear_live(join(audio[:cut], zeros(pause), audio[cut:]), "-l", "en")
        closed += bool(re.search(r"[^.][.?!] \w", text))
    assert closed <= 1


def test_segments_end_where_sentences_do(hear, test_data):
    speech = first(85, load(test_data / "speech/longform/columbia.wma"))
    sentences = [[]]
    for segment in hear(speech)["segments"]:
        sentences[-1].append(segment)
        sentences += [[]] if segment["text"][-1] in ".?!" else []
    assert len(sentences) > 8
    for parts in sentences[:-1]:
        assert len(parts) == 1 or parts[-1]["end"] - parts[0]["start"] > 20
