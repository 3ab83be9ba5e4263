"""Our tokenizer against openai-whisper's, on its real vocabularies."""

import json
import random
import subprocess

import pytest

from random_checkpoints import openai_tokenizer

AWKWARD = [
    "",
    " ",
    "I'm sure they'll've said 'DON'T', o'clock's l'été",
    "  two  spaces \t tab\r\n\r\nlines \n x   ",
    "no\u00a0break\u3000wide\u2028line\u0085next\u180e \u200bzero\x1c \x1f\ufeff",
    "1999 $3.50 ½ Ⅷ ٣٤ 1e-9 12345678901234567890",
    "<|endoftext|> <|startoftranscript|><|en|><|0.00|>",
    "我国的经济处在爬坡过坎的重要关口。「やっぱりお化け」 한국어",
    "كما أثنى الزملاء हिन्दी ภาษาไทย Привет e\u0301 ǅ",
    "👨‍👩‍👧 🇩🇪 ♪♪♪ ♫ 𝔘𝔫𝔦 \U0010ffff",
    "a" * 999 + "=" * 333 + " " * 77 + "ab" * 500,
]


def shuffled_texts():
    rng, source = random.Random(0), "".join(AWKWARD[:-1])
    starts = [[rng.randrange(len(source)) for _ in range(12)] for _ in range(2000)]
    return ["".join(source[i : i + rng.randint(1, 6)] for i in text) for text in starts]


@pytest.mark.parametrize("layout", ["english", "sharded", "turbo"])
def test_tokens_and_defaults_are_openais(harken, random_checkpoint, layout):
    folder = random_checkpoint(layout)
    theirs = openai_tokenizer(json.loads((folder / "config.json").read_text())["vocab_size"])
    texts = AWKWARD + shuffled_texts()
    printed = subprocess.run(
        [harken.path.with_stem("model_probe"), folder],
        input="".join(text + "\0" for text in texts).encode(),
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    ids, suppressed, first, *encoded = [
        list(map(int, line.split())) for line in printed.splitlines()
    ]

    controls = [
        theirs.translate,
        theirs.transcribe,
        theirs.sot_lm,
        theirs.sot_prev,
        theirs.no_speech,
    ]
    assert ids[:4] == [theirs.eot, theirs.sot, theirs.to_language_token("en"), theirs.num_languages]
    assert ids[4:] == [*controls, theirs.no_timestamps, theirs.timestamp_begin]
    assert suppressed == sorted([*theirs.non_speech_tokens, theirs.sot, *controls])
    assert {*theirs.encode(" "), theirs.eot} <= set(first)
    for text, tokens in zip(texts, encoded, strict=True):
        assert tokens == theirs.encoding.encode_ordinary(text), repr(text)
