"""Error rates on real speech against the oracles'. A margin is met only when the measured
difference is within it."""

import os
from pathlib import Path

import pytest

import ggml_files
import stored
from accuracy import GREEDY, Subject, agreeing_tokens, error_rates
from scoring import block_errors, compare, errors, start_errors, units
from speech_sets import Clip, clips

F16_MARGIN = 0.2


def test_scoring_counts_edits_after_normalising():
    assert units("Mr. Smith paid twenty dollars.", "en") == units("MISTER SMITH PAID $20", "en")
    assert units("我国，的。", "zh") == ["我", "国", "的"]
    assert block_errors("a b c d".split(), "a x c d e".split()).tolist() == [[4, 2]]
    assert start_errors([(1, "a"), (2, "b"), (3, "c")], [(1.5, " A,"), (2.75, " c")]) == [
        0.5,
        -0.25,
    ]


def test_a_margin_goes_by_the_difference_and_not_by_its_interval():
    right, wrong = "red green blue black", "red green blue white"
    clip = Clip("clip", Path(), "en", right)
    slip = compare([(clip, wrong, right)] + [(clip, right, right)] * 39)
    assert slip.low == 0 and slip.misses(0.6) and not slip.misses(0.7)
    habit = compare([(clip, wrong, right), (clip, right, right)] * 20)
    assert habit.low > 5 and (habit.ours, habit.oracle) == (12.5, 0)
    assert habit.misses(12) and not habit.misses(12.5)


def test_tiny_has_the_stored_word_error_rate(harken, test_data):
    chosen, theirs = stored.scored_clips(), stored.word_errors()
    results = Subject(harken.path, "tiny", weights="f16").transcribe(chosen, GREEDY)
    words, ours = sum(
        errors(clip, result["text"]).sum(axis=0)
        for clip, result in zip(chosen, results, strict=True)
    )
    assert 100 * (ours - sum(theirs[clip.name] for clip in chosen)) / words <= F16_MARGIN


@pytest.mark.full
def test_the_stored_errors_are_the_oracles(test_data):
    assert stored.word_errors() == stored.transformers_word_errors()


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


def test_ggml_files_give_the_words(harken, test_data, tmp_path):
    """HARKEN_GGML_MODELS adds a folder of .bin files that whisper.cpp itself made."""
    files = [ggml_files.save_tiny(tmp_path, kind) for kind in ["f16", "q8_0"]]
    if folder := os.environ.get("HARKEN_GGML_MODELS"):
        files += sorted(Path(folder).glob("*.bin"))
        assert len(files) > 2, f"{folder} holds no .bin file"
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
        ("tiny", "f16", F16_MARGIN),
        ("tiny", "int8", 0.5),
        ("base", "f16", F16_MARGIN),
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
