"""faster_whisper.transcribe"""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import itertools
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import harken
from harken.audio import SAMPLE_RATE, Audio, Samples
from harken.compat.faster_whisper import _settings
from harken.compat.faster_whisper._splice import Splice
from harken.compat.faster_whisper.utils import (
    format_timestamp,
    get_logger,
    hub_settings,
    original_of,
    warn,
)
from harken.compat.faster_whisper.vad import VadOptions, get_speech_timestamps

WINDOW_SAMPLES = 30 * SAMPLE_RATE
Guesses = list[tuple[str, float]]


class _Record:
    def _asdict(self: Any) -> dict[str, Any]:
        return dataclasses.asdict(self)


@dataclass
class Word(_Record):
    start: float
    end: float
    word: str
    probability: float


@dataclass
class Segment(_Record):
    id: int
    seek: int
    start: float
    end: float
    text: str
    tokens: list[int]
    avg_logprob: float
    compression_ratio: float
    no_speech_prob: float
    words: list[Word] | None
    temperature: float | None


@dataclass
class TranscriptionInfo(_Record):
    language: str
    language_probability: float
    duration: float
    duration_after_vad: float
    all_language_probs: Guesses | None
    """Only the six likeliest."""
    transcription_options: Any
    vad_options: VadOptions | None


Result = tuple[Generator[Segment, None, None], TranscriptionInfo]


class WhisperModel:
    """Transcribes with the reference algorithm, one window after another."""

    def __init__(
        self,
        model_size_or_path: str,
        device: str = "auto",
        device_index: int | Sequence[int] = 0,
        compute_type: str = "default",
        cpu_threads: int = 0,
        num_workers: int = 1,
        download_root: str | None = None,
        local_files_only: bool = False,
        files: Mapping[str, Any] | None = None,
        revision: str | None = None,
        use_auth_token: str | bool | None = None,
        **model_kwargs: Any,
    ) -> None:
        """Any number of threads may call it at once, whatever `num_workers` is."""
        if files:
            raise harken.InvalidArgumentError("Harken maps models from disk; save `files` there")
        for name, value in model_kwargs.items():
            warn(f"{name}={value!r} is ignored: it is a setting of CTranslate2's")
        self.logger = get_logger()
        with hub_settings(download_root, local_files_only, revision, use_auth_token):
            self.harken = harken.Model(
                original_of(str(model_size_or_path)),
                _settings.device_for(device, device_index),
                weights=_settings.weights_for(compute_type),
                threads=_settings.threads_for(cpu_threads),
            )
        """The model underneath."""
        self.logger.debug("Loaded %r", self.harken)

    @property
    def supported_languages(self) -> list[str]:
        return list(harken.languages()) if self.harken.multilingual else ["en"]

    def transcribe(
        self,
        audio: Audio,
        language: str | None = None,
        task: str = "transcribe",
        log_progress: bool = False,
        beam_size: int = 5,
        best_of: int = 5,
        patience: float = 1,
        length_penalty: float = 1,
        repetition_penalty: float = 1,
        no_repeat_ngram_size: int = 0,
        temperature: float | Sequence[float] = _settings.TEMPERATURES,
        compression_ratio_threshold: float | None = 2.4,
        log_prob_threshold: float | None = -1.0,
        no_speech_threshold: float | None = 0.6,
        condition_on_previous_text: bool = True,
        prompt_reset_on_temperature: float = 0.5,
        initial_prompt: str | Iterable[int] | None = None,
        prefix: str | None = None,
        suppress_blank: bool = True,
        suppress_tokens: Sequence[int] | None = (-1,),
        without_timestamps: bool = False,
        max_initial_timestamp: float = 1.0,
        word_timestamps: bool = False,
        prepend_punctuations: str = _settings.OPENING_MARKS,
        append_punctuations: str = _settings.CLOSING_MARKS,
        multilingual: bool = False,
        vad_filter: bool = False,
        vad_parameters: Mapping[str, Any] | VadOptions | None = None,
        max_new_tokens: int | None = None,
        chunk_length: int | None = None,
        clip_timestamps: str | Sequence[float] = "0",
        hallucination_silence_threshold: float | None = None,
        hotwords: str | None = None,
        language_detection_threshold: float | None = 0.5,
        language_detection_segments: int = 1,
    ) -> Result:
        """Detects the language now, and transcribes while the segments are read."""
        return self._transcribe(dict(locals()), batched=False)

    def detect_language(
        self,
        audio: Samples | None = None,
        features: object = None,
        vad_filter: bool = False,
        vad_parameters: Mapping[str, Any] | VadOptions | None = None,
        language_detection_segments: int = 1,
        language_detection_threshold: float = 0.5,
    ) -> tuple[str, float, Guesses]:
        """The language, its probability, and the six likeliest with theirs."""
        if audio is None or features is not None:
            raise harken.InvalidArgumentError("Harken detects from `audio`, not from `features`")
        samples = harken.load_audio(audio)
        if vad_filter:
            spans = get_speech_timestamps(samples, _vad_options(vad_parameters))
            samples = Splice(samples, spans).samples
        votes: dict[str, list[Guesses]] = {}
        starts = range(0, max(len(samples), 1), WINDOW_SAMPLES)
        for start in starts[: max(language_detection_segments, 1)]:
            guesses = list(self.harken.detect_language(samples[start:]).items())
            if guesses[0][1] > language_detection_threshold:
                return *guesses[0], guesses
            votes.setdefault(guesses[0][0], []).append(guesses)
        commonest = max(votes.values(), key=len)
        best = max(commonest, key=lambda guesses: guesses[0][1])
        return *best[0], best

    def _transcribe(self, given: dict[str, Any], batched: bool) -> Result:
        del given["self"]
        options = _settings.options_for(given)
        audio = harken.load_audio(given.pop("audio"))
        self.logger.info("The audio lasts %s", format_timestamp(len(audio) / SAMPLE_RATE))
        clips = _settings.clips_for(given["clip_timestamps"])
        if given["vad_parameters"] and (clips or not given["vad_filter"]):
            warn("vad_parameters is ignored without vad_filter, or with clip_timestamps")
        vad = _vad_options(given["vad_parameters"]) if given["vad_filter"] and not clips else None
        splice = Splice(audio, get_speech_timestamps(audio, vad)) if vad else None
        heard = splice.samples if splice else audio
        if splice:
            self.logger.info("Speech takes %s", format_timestamp(len(heard) / SAMPLE_RATE))

        first = round(clips[0][0] * SAMPLE_RATE) if clips else 0
        language, probability, guesses = self._language(heard[first:], given)
        follows = given["multilingual"] and self.harken.multilingual
        options["language"] = "multi" if follows else language
        options["progress"] = bool(given["log_progress"])
        options["sequential"] = not batched
        if batched and options.get("prompt"):  # There, it prompts every window.
            options["hotwords"] = f"{options.get('hotwords') or ''} {options.pop('prompt')}".strip()
        options["condition_on_previous_text"] = given["condition_on_previous_text"]
        # Harken's batches are best when it finds the speech itself, where no other way is asked.
        options["vad"] = batched and vad is not None and not given["vad_parameters"]
        if options["vad"]:
            splice = None
        runs = [
            self.harken.stream(splice.samples if splice else audio, start=start, end=end, **options)
            for start, end in clips or [(0.0, None)]
        ]

        temperature = given["temperature"]
        ladder = list(temperature) if isinstance(temperature, Iterable) else [temperature]
        lengths = len(audio) / SAMPLE_RATE, len(heard) / SAMPLE_RATE
        echo = TranscriptionOptions(**given, temperatures=ladder)
        info = TranscriptionInfo(language, probability, *lengths, guesses, echo, vad)
        return self._segments(runs, splice, given["word_timestamps"]), info

    def _language(
        self, samples: Samples, given: Mapping[str, Any]
    ) -> tuple[str, float, Guesses | None]:
        if not self.harken.multilingual:
            if given["language"] not in (None, "en") or given["multilingual"]:
                warn(f"{self.harken.name} knows only English, so the language is 'en'")
            return "en", 1.0, None
        if given["language"]:
            return given["language"], 1.0, None
        found = self.detect_language(
            samples,
            language_detection_segments=given["language_detection_segments"],
            language_detection_threshold=given["language_detection_threshold"] or 0,
        )
        self.logger.info("The language is '%s', with probability %.2f", *found[:2])
        return found

    def _segments(
        self,
        runs: list[Generator[harken.Segment, None, Any]],
        splice: Splice | None,
        timed_words: bool,
    ) -> Generator[Segment, None, None]:
        numbers = itertools.count(1)
        for run in runs:
            with contextlib.closing(run):
                for found in run:
                    segment = _converted(found, next(numbers), splice, timed_words)
                    self.logger.debug("Segment at %s", format_timestamp(segment.start))
                    yield segment


class BatchedInferencePipeline:
    """Transcribes many windows at once, which is Harken's usual way and much the faster."""

    def __init__(self, model: WhisperModel) -> None:
        self.model = model

    def transcribe(self, *args: Any, batch_size: int | None = None, **kwargs: Any) -> Result:
        """Takes what `WhisperModel.transcribe` does. `vad_filter` is on unless it is turned off."""
        call = inspect.signature(WhisperModel.transcribe).bind(self.model, *args, **kwargs)
        if call.arguments.get("condition_on_previous_text"):
            warn("condition_on_previous_text is ignored: a batch's windows run side by side")
        if batch_size not in (None, self.model.harken.batch):
            warn(
                f"batch_size={batch_size} is ignored: Harken fits the batch to the device, "
                f"here {self.model.harken.batch}"
            )
        call.arguments.setdefault("vad_filter", True)
        call.apply_defaults()
        return self.model._transcribe(dict(call.arguments), batched=True)


def _vad_options(given: Mapping[str, Any] | VadOptions | None) -> VadOptions:
    return given if isinstance(given, VadOptions) else VadOptions(**given or {})


def _converted(found: harken.Segment, number: int, splice: Splice | None, timed: bool) -> Segment:
    start, end = found.start, found.end
    words = [Word(word.start, word.end, word.word, word.probability) for word in found.words]
    if splice:
        for word in words:
            word.start, word.end = splice.word(word.start, word.end)
        start, end = (words[0].start, words[-1].end) if words else splice.span(start, end)
    return Segment(
        id=number,
        seek=found.seek,
        start=start,
        end=end,
        text=found.text,
        tokens=found.tokens,
        avg_logprob=found.avg_logprob,
        compression_ratio=found.compression_ratio,
        no_speech_prob=found.no_speech_prob,
        words=words if timed else None,
        temperature=found.temperature,
    )


# The arguments of the call, and `temperatures`.
TranscriptionOptions = dataclasses.make_dataclass(
    "TranscriptionOptions",
    [*list(inspect.signature(WhisperModel.transcribe).parameters)[2:], "temperatures"],
    bases=(_Record,),
)
TranscriptionOptions.__module__ = __name__  # For pickle.
