"""Silence, short clips, pauses, repeats and cuts: where Whisper invents, loops or drops text."""

import numpy as np
import pytest

import check_subtitles
from checks import TINY, Batch, Outputs, assert_says, share_heard, transcribe, words
from clips import (
    OTHER,
    SENTENCE,
    STORY,
    first,
    join,
    load,
    noise,
    save,
    seconds,
    speak,
    tone,
    zeros,
)

NOT_SPEECH = {"zeros": zeros(12), "noise": noise(12), "tone": tone(12)}
MIDDLE = " ".join(STORY.split()[:44])
CUTS = (3.0, 30.0, 30.1)
LENGTHS = (0.3, 0.6, 0.99)


def sandwich():
    return join(speak(SENTENCE), zeros(0.5), speak(MIDDLE), zeros(0.5), speak(SENTENCE))


def cut_in_a_word(duration):
    """Ends at the loudest sample of the story's next second."""
    story = speak(STORY)
    length = len(zeros(duration))
    end = length + np.argmax(np.abs(story[length:][: len(zeros(1))]))
    return story[end - length : end]


@pytest.fixture(scope="module")
def batch(harken, tmp_path_factory):
    sentence = speak(SENTENCE)
    recordings = {
        **NOT_SPEECH,
        "thanks": join(zeros(4), speak("Thank you."), zeros(4)),
        "no samples": zeros(0),
        "one sample": np.array([0.5]),
        "late": join(zeros(20), sentence),
        "pause": join(sentence, zeros(8), sentence),
        "repeats": join(*[speak("Open the door."), zeros(0.5)] * 20, noise(40), sentence),
        "sandwich": sandwich(),
        "numbers": speak("In 1995, the house cost 250 dollars and 50 cents."),
        "unbroken": first(40, join(speak(STORY), speak(STORY))),
        **{f"cut {duration}": cut_in_a_word(duration) for duration in CUTS},
    }
    return Batch(harken, tmp_path_factory.mktemp("speech"), recordings)


@pytest.mark.parametrize("name", [*NOT_SPEECH, "no samples", "one sample"])
def test_no_speech_gives_no_text_and_no_language(batch, name):
    assert (batch[name]["text"], batch[name]["language"], batch[name].read("txt")) == ("", None, "")


def test_a_prompt_does_not_turn_silence_into_text(harken, tmp_path):
    prompted = Batch(harken, tmp_path, NOT_SPEECH, "--prompt", "Thanks for watching!")
    assert [prompted[name]["text"] for name in NOT_SPEECH] == ["", "", ""]


def test_a_spoken_thank_you_survives(batch):
    assert words(batch["thanks"]["text"]) == ["thank", "you"]


def test_one_word_is_heard_however_short_the_clip(harken, tmp_path):
    assert seconds(speak("Yes.", pace=230)) <= min(LENGTHS)
    word = join(speak("Yes.", pace=230), zeros(1))
    short = Batch(harken, tmp_path, {f"{n}": first(n, word) for n in LENGTHS}, "-l", "en")
    assert [words(short[f"{n}"]["text"]) for n in LENGTHS] == [["yes"]] * 3


def test_speech_after_silence_is_timed_in_the_files_clock(batch):
    late = batch["late"]
    assert_says(late["text"])
    assert late.cues[0].start == pytest.approx(20000, abs=300)
    assert late.words[0]["start"] == pytest.approx(20, abs=0.3)


def test_no_cue_covers_a_pause(batch):
    assert_says(batch["pause"]["text"], f"{SENTENCE} {SENTENCE}")
    start = seconds(speak(SENTENCE)) * 1000
    assert all(cue.end < start + 500 or cue.start > start + 7500 for cue in batch["pause"].cues)


def test_real_repeats_are_kept_and_do_not_loop(batch):
    heard = words(batch["repeats"]["text"])
    assert heard.count("open") == 20
    assert_says(" ".join(heard[60:]))


def test_speech_between_two_equal_sentences_is_kept(harken, batch):
    sequential = transcribe(harken, batch.out.parent / "in/sandwich.wav", "--sequential")
    for result in (batch["sandwich"], sequential):
        assert_says(result["text"], f"{SENTENCE} {MIDDLE} {SENTENCE}")
        assert words(result["text"]).count("welcome") == 2


@pytest.mark.parametrize("duration", CUTS)
def test_nothing_ends_after_audio_cut_in_a_word(batch, duration):
    cut = batch[f"cut {duration}"]
    assert cut["duration"] == duration
    assert duration - 1.5 < cut.words[-1]["end"] <= duration


def test_years_and_prices_have_times(batch):
    numbers = [word for word in batch["numbers"].words if any(map(str.isdigit, word["word"]))]
    assert len(numbers) >= 2
    assert all(word["end"] > word["start"] for word in numbers)


def test_unbroken_speech_is_cut_into_cues(batch):
    assert share_heard(STORY, batch["unbroken"]["text"]) > 0.75
    assert len(batch["unbroken"].cues) >= 6


def test_unbroken_chinese_keeps_its_limits_and_its_characters_whole(harken, test_data, tmp_path):
    sentences = [load(path) for path in sorted(test_data.glob("speech/multilingual/aishell*"))]
    chinese = Batch(harken, tmp_path, {"zh": first(40, join(*sentences * 3))})["zh"]
    assert chinese["language"] == "zh"
    assert len(chinese.cues) >= 6

    japanese = test_data / "speech/multilingual/common_voice_ja_24511055.mp3"
    narrowest = ("--max-line-width", 1, "--max-line-count", 1, "-f", "all", "-o", tmp_path)
    harken(*TINY, japanese, *narrowest)
    harken("format", f"{chinese.stem}.json", *narrowest)
    for stem in (japanese.stem, "zh"):
        outputs = Outputs(tmp_path / stem).checked(check_subtitles.Rules(width=2, lines=1))
        assert {len(cue.text) for cue in outputs.cues} == {1}
        assert all("\ufffd" not in word["word"] for word in outputs.words)


def test_a_long_prompt_is_trimmed_with_a_warning(harken, tmp_path):
    clip = save(tmp_path / "s.wav", speak(SENTENCE))
    result = harken(*TINY, clip, "--prompt", f"{STORY}. " * 9, "--hotwords", "Harken, Vulkan")
    assert "warning" in result.err and "prompt" in result.err
    assert_says(result.out)


def test_the_language_comes_from_the_speech_and_not_the_silence(harken, test_data, tmp_path):
    german = load(test_data / "speech/multilingual/fleurs-de-001.ogg")
    clip = save(tmp_path / "de.wav", join(zeros(40), german))
    assert transcribe(harken, clip)["language"] == "de"
    translated = transcribe(harken, clip, "--task", "Translate", "-l", " german")
    assert "the" in words(translated["text"]) and "wasser" not in words(translated["text"])


@pytest.mark.parametrize("model", ["tiny.en", pytest.param("turbo", marks=pytest.mark.full)])
def test_a_model_that_cannot_translate_names_one_that_can(harken, tmp_path, model):
    clip = save(tmp_path / "s.wav", zeros(1))
    result = harken("-m", f"synthetic:{model}", "-d", "cpu", "--task=translate", clip, check=False)
    assert result.code == 2
    assert "large-v3" in result.err.splitlines()[-1]


def test_sampling_gives_the_same_text_every_time(harken, tmp_path):
    audio = first(6, speak(STORY)) + noise(6, 0.05)
    copies = {f"{n}": audio for n in range(4)}
    sampled = Batch(harken, tmp_path, copies, "--temperature", 0.8, "--best-of", 1, "-l", "en")
    assert sampled["0"]["segments"][0]["temperature"] >= 0.8
    assert len({sampled[name]["text"] for name in copies}) == 1


def test_start_and_end_keep_the_files_clock(harken, tmp_path):
    parts = [first(30, join(speak(text), zeros(30))) for text in (OTHER, OTHER, SENTENCE, OTHER)]
    result = transcribe(
        harken, save(tmp_path / "s.flac", join(*parts)), "--start=0:55", "--end", 70
    )
    assert_says(result["text"])
    assert result["segments"][0]["start"] == pytest.approx(60, abs=0.5)


def test_channels_become_speakers(harken, tmp_path):
    left = first(10, join(speak(SENTENCE), zeros(10)))
    right = first(10, join(zeros(seconds(speak(SENTENCE)) - 0.5), speak(OTHER), zeros(10)))
    stereo = np.stack([left + 0.05 * right, right + 0.05 * left], axis=1)
    call = Batch(harken, tmp_path, {"call": stereo}, "--diarize", "channels")["call"]
    said = {}
    for cue in call.cues:
        said[cue.speaker] = f"{said.get(cue.speaker, '')} {cue.text}"
    assert len(said) == 2
    for heard, text in zip(said.values(), (SENTENCE, OTHER), strict=True):
        assert_says(heard, text)


def test_subtitles_of_long_recordings_break_no_rule(harken, test_data, tmp_path):
    harken(*TINY, test_data / "speech/longform", "-f", "all", "-o", tmp_path, "--beam-size", 1)
    for line in (test_data / "speech/longform/manifest.tsv").read_text().splitlines():
        assert Outputs(tmp_path / line.split(".")[0]).checked().cues
