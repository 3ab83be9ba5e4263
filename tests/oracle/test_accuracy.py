"""Error rates on real speech against the oracles'. A margin is missed when the 90% interval of the
difference lies wholly beyond it."""

import os
from pathlib import Path

import pytest

from accuracy import GREEDY, Subject, agreeing_tokens, error_rates
from scoring import block_errors, compare, start_errors, units
from speech_sets import Clip, clips


def test_scoring_counts_edits_after_normalising():
    assert units("Mr. Smith paid twenty dollars.", "en") == units("MISTER SMITH PAID $20", "en")
    assert units("我国，的。", "zh") == ["我", "国", "的"]
    assert block_errors("a b c d".split(), "a x c d e".split()).tolist() == [[4, 2]]
    assert start_errors([(1, "a"), (2, "b"), (3, "c")], [(1.5, " A,"), (2.75, " c")]) == [
        0.5,
        -0.25,
    ]


def test_the_interval_tells_one_slip_from_a_habit():
    right, wrong = "red green blue black", "red green blue white"
    clip = Clip("clip", Path(), "en", right)
    assert not compare([(clip, wrong, right)] + [(clip, right, right)] * 39).misses(0.2)
    habit = compare([(clip, wrong, right), (clip, right, right)] * 20)
    assert habit.misses(5) and (habit.ours, habit.oracle) == (12.5, 0)


def assert_gives_the_words_of_jfk(subject):
    (clip,) = [clip for clip in clips("longform") if clip.path.name == "jfk.flac"]
    (result,) = subject.transcribe([clip], [])
    assert units(result["text"], "en") == units(clip.text, "en")


@pytest.mark.parametrize("weights", ["int8", "int4"])
def test_a_converted_file_gives_the_words(harken, test_data, tmp_path, weights):
    file = tmp_path / "tiny.safetensors"
    harken("convert", "-m", "tiny", "--weights", weights, "-o", file)
    assert file.stat().st_size < 43e6
    assert_gives_the_words_of_jfk(Subject(harken.path, "tiny", file=str(file)))


def test_files_made_by_whisper_cpp_give_the_words(harken, test_data):
    if not os.environ.get("HARKEN_GGML_MODELS"):
        pytest.skip("HARKEN_GGML_MODELS does not name a folder of whisper.cpp's .bin files")
    files = sorted(Path(os.environ["HARKEN_GGML_MODELS"]).glob("*.bin"))
    assert files
    for file in files:
        assert_gives_the_words_of_jfk(Subject(harken.path, file.stem, file=str(file)))


@pytest.mark.full
@pytest.mark.parametrize("model", ["tiny", "base"])
def test_top_tokens_are_the_oracles(harken, test_data, model):
    same, total = agreeing_tokens(Subject(harken.path, model, weights="f16"))
    assert same >= 0.995 * total


@pytest.mark.full
@pytest.mark.parametrize(
    ("model", "weights", "margin"),
    [
        ("tiny", "f16", 0.2),
        ("tiny", "int8", 0.5),
        ("base", "f16", 0.2),
        ("base", "int8", 0.5),
        ("base", "int4", 1.0),
        ("small", "int4", 0.5),
    ],
)
def test_word_error_rate(harken, test_data, model, weights, margin):
    rates = error_rates(
        Subject(harken.path, model, weights=weights).beside_oracle("greedy", GREEDY)
    )
    assert not rates.misses(margin), str(rates)


@pytest.mark.full
def test_other_languages(harken, test_data):
    rows = Subject(harken.path, "small").beside_oracle("multilingual")
    for clip, ours, theirs in rows:
        assert ours["language"] == clip.language or theirs["language"] != clip.language, clip.name
    assert not error_rates(rows).misses(1.0)
