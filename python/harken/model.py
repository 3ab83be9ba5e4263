"""A loaded model, and all that it does."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
from collections.abc import Generator, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from harken import _core, _jobs
from harken import audio as _audio
from harken._files import Readers
from harken.audio import Audio
from harken.errors import Error, InvalidArgumentError
from harken.live import Chunk, LiveEvent, LiveSession
from harken.options import LiveOptions, Options, Task, Weights, for_engine
from harken.progress import Meter, ProgressChoice
from harken.transcript import (
    Script,
    Segment,
    Transcript,
    script_readers,
    script_text,
    segment_from,
    transcript_from,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack


def languages() -> dict[str, str]:
    """Whisper's languages: each code, with its English name."""
    return _core.languages()


def download_model(name: str, *, progress: ProgressChoice = None) -> Path:
    """Brings a model into the Hugging Face cache, or checks it there, and returns its folder."""
    with Meter(progress, f"Downloading {name}", "B") as meter:
        folder: Path = _jobs.run(_core.pull_model, name, on_message=meter.show_download)
    return folder


@dataclass
class _Recording:
    """A transcription under way."""

    cleanup: contextlib.ExitStack
    name: str
    segments: list[Segment] = field(default_factory=list)

    def take(self, message: _jobs.Message) -> None:
        if message.kind == "segment":
            self.segments.append(segment_from(json.loads(message.text)))
        elif message.kind == "warning":
            named = message.text.startswith(self.name)
            _jobs.logger.warning("%s%s", "" if named else f"{self.name}: ", message.text)

    def finish(self, summary: tuple[str, bool]) -> Transcript:
        fields, incomplete = summary
        transcript = transcript_from(json.loads(fields), self.segments)
        transcript.incomplete = incomplete
        transcript._readers = Readers.of(self.name)
        return transcript


class Model:
    """A model on one or more devices. Threads may share it, and their work then shares batches."""

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        device: str = "auto",
        *,
        weights: Weights = "auto",
        task: Task = "transcribe",
        threads: int = 0,
        batch: int = 0,
        beam_size: int = 5,
        max_memory: int = 0,
        speaker_model: str | os.PathLike[str] | None = None,
        segmentation_model: str | os.PathLike[str] | None = None,
        progress: ProgressChoice = None,
    ) -> None:
        """Loads a model, and downloads it first if need be.

        Args:
            model: A name from "tiny" to "large-v3" or "turbo", a Hugging Face id, a folder or a
                file. Default: "turbo" on a GPU that holds it, else "base".
            device: "auto" (the fastest), an id or part of a name from `harken.devices()`, a comma
                list of them, or "all".
            weights: The format that the weights are held in.
            task: The default for calls. With no `model`, "translate" picks one that can.
            threads: Of the CPU back end; 0 for every core.
            batch: Windows of 30 seconds in flight on each device; 0 to suit the device.
            beam_size: The default for calls, which also sizes the caches.
            max_memory: Bytes on each device; 0 for most of what is free.
            speaker_model: The file of the network that tells voices apart. Default: that which
                HARKEN_SPEAKER_MODEL names, or else a download when a call first needs it.
            segmentation_model: Likewise, that which finds where speakers change.
            progress: Of the download; see `transcribe`.
        """
        self._defaults: dict[str, Any] = {"task": task, "beam_size": beam_size}
        self._process = os.getpid()
        options = {
            "model": None if model is None else os.fspath(model),
            "device": device,
            "weights": weights,
            "threads": threads,
            "batch": batch,
            "max_memory": max_memory,
            "speaker_model": os.fspath(speaker_model or ""),
            "segmentation_model": os.fspath(segmentation_model or ""),
            **self._defaults,
        }
        with Meter(progress, "Downloading", "B") as meter:
            engine: _core.Engine = _jobs.run(_core.load, options, on_message=meter.show_download)
        self._loaded: _core.Engine | None = _jobs.track(engine)
        about = engine.describe()
        self.name: str = about["name"]
        self.device: str = about["device"]
        """The ids and names of those that were chosen."""
        self.weights: str = about["weights"]
        self.multilingual: bool = about["multilingual"]
        self.translates: bool = about["translates"]
        self.batch: int = about["batch"]
        """Windows in flight, over all devices."""
        self._concurrency: int = about["concurrency"]
        for warning in about["warnings"]:
            _jobs.logger.warning("%s", warning)

    def __repr__(self) -> str:
        return f"<harken.Model {self.name} ({self.weights}) on {self.device}>"

    def __enter__(self) -> Model:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a Model cannot be pickled; load one in each process, or use threads")

    def close(self) -> None:
        """Frees the model's memory, as soon as the work under way has ended."""
        self._loaded = None

    def transcribe(
        self,
        audio: Audio,
        *,
        sample_rate: int | None = None,
        progress: ProgressChoice = None,
        **options: Unpack[Options],
    ) -> Transcript:
        """Transcribes one recording of any length.

        Args:
            audio: A path, the bytes of a media file, a file opened with "rb", or an array of
                floats or PCM, with or without an axis of channels.
            sample_rate: That of an array. Default: 16000.
            progress: True draws a bar, False does not, and a function is given each `Progress`.
                Default: a bar on a terminal or in a notebook, once the work has taken a second.
            options: See `Options`.
        """
        segments = self._stream(audio, sample_rate, progress, self._checked(options))
        while True:
            try:
                next(segments)
            except StopIteration as end:
                transcript: Transcript = end.value
                return transcript

    def align(
        self,
        audio: Audio,
        script: Script,
        *,
        sample_rate: int | None = None,
        progress: ProgressChoice = None,
        **options: Unpack[Options],
    ) -> Transcript:
        """Times a script, or times subtitles anew, and keeps the text to the letter.

        Lines that were not spoken and speech that the script lacks are in the result's `warnings`.

        Args:
            script: Plain text, SRT, WebVTT or JSON, as a `Path`, as bytes or as the text itself; or
                a `Transcript`. The other arguments are those of `transcribe`.
        """
        if isinstance(script, str) and os.path.isfile(script):
            raise InvalidArgumentError(f"a str is the script itself; pass Path({script!r})")
        text = script_text(script)
        _core.check_script(text)
        options["word_timestamps"] = True
        heard = self.transcribe(audio, sample_rate=sample_rate, progress=progress, **options)
        heard._readers &= script_readers(script)
        return heard.align(text)

    def stream(
        self,
        audio: Audio,
        *,
        sample_rate: int | None = None,
        progress: ProgressChoice = False,
        **options: Unpack[Options],
    ) -> Generator[Segment, None, Transcript]:
        """As `transcribe`, but yields each segment when it is ready. Closing it stops the work."""
        return self._stream(audio, sample_rate, progress, self._checked(options))

    @overload
    def transcribe_many(
        self,
        recordings: Iterable[Audio],
        *,
        errors: Literal["raise"] = ...,
        sample_rate: int | None = ...,
        progress: ProgressChoice = ...,
        **options: Unpack[Options],
    ) -> Iterator[Transcript]: ...

    @overload
    def transcribe_many(
        self,
        recordings: Iterable[Audio],
        *,
        errors: Literal["return"],
        sample_rate: int | None = ...,
        progress: ProgressChoice = ...,
        **options: Unpack[Options],
    ) -> Iterator[Transcript | Error]: ...

    def transcribe_many(
        self,
        recordings: Iterable[Audio],
        *,
        errors: str = "raise",
        sample_rate: int | None = None,
        progress: ProgressChoice = None,
        **options: Unpack[Options],
    ) -> Iterator[Transcript | Error]:
        """Yields a transcript for each recording, in order, working on enough to fill the batch.

        With `errors="return"`, one that fails yields its `Error` and the others go on. The other
        arguments are those of `transcribe`.
        """
        if isinstance(recordings, str | bytes | os.PathLike):
            raise TypeError("transcribe_many takes a list of recordings; for one, use transcribe")
        if errors not in ("raise", "return"):
            raise InvalidArgumentError(f"errors is 'raise' or 'return', not {errors!r}")
        outcomes = self._many(recordings, sample_rate, progress, self._checked(options))
        return outcomes if errors == "return" else _raising(outcomes)

    def detect_language(self, audio: Audio, *, sample_rate: int | None = None) -> dict[str, float]:
        """The few likeliest languages of the first 30 seconds, best first, with probabilities."""
        samples = _audio.load_audio(audio, sample_rate=sample_rate)
        return dict(_jobs.run(self._engine().detect_language, samples))

    def open_live(self, **options: Unpack[LiveOptions]) -> LiveSession:
        """Starts a stream that the caller pushes audio into. See `LiveOptions`."""
        return LiveSession(self._engine(), {**self._defaults, **options})

    def live(self, chunks: Iterable[Chunk], **options: Unpack[LiveOptions]) -> Iterator[LiveEvent]:
        """Yields events while it reads `chunks`, such as those of `harken.microphone()`."""
        with self.open_live(**options) as session:
            for chunk in chunks:
                yield from session.push(chunk)
            yield from session.flush()

    def _engine(self) -> _core.Engine:
        if self._loaded is None:
            raise InvalidArgumentError("the model is closed")
        if os.getpid() != self._process:
            raise InvalidArgumentError(
                "a Model does not survive a fork; load it in the child, or use transcribe_many"
            )
        return self._loaded

    def _checked(self, options: Mapping[str, Any]) -> dict[str, Any]:
        plain = for_engine({**self._defaults, **options})
        self._engine().check(plain)
        return plain

    def _start(
        self,
        jobs: _jobs.Jobs,
        index: int,
        audio: Audio,
        sample_rate: int | None,
        options: dict[str, Any],
    ) -> _Recording:
        with contextlib.ExitStack() as cleanup:
            source = _audio.for_engine(audio, sample_rate, cleanup)
            jobs.start(index, self._engine().transcribe, source, options)
            return _Recording(cleanup.pop_all(), source if isinstance(source, str) else "")

    def _stream(
        self,
        audio: Audio,
        sample_rate: int | None,
        progress: ProgressChoice,
        options: dict[str, Any],
    ) -> Generator[Segment, None, Transcript]:
        with Meter(progress, "Transcribing", "s") as meter, _jobs.Jobs() as jobs:
            recording = self._start(jobs, 0, audio, sample_rate, options)
            with recording.cleanup:
                while True:
                    for message in jobs.collect():
                        recording.take(message)
                        if message.kind == "segment":
                            yield recording.segments[-1]
                        elif message.kind == "progress":
                            meter.update(message.first, message.second)
                        elif message.kind == "done":
                            return recording.finish(jobs.finish(0))

    def _many(
        self,
        recordings: Iterable[Audio],
        sample_rate: int | None,
        progress: ProgressChoice,
        options: dict[str, Any],
    ) -> Generator[Transcript | Error, None, None]:
        total = len(recordings) if isinstance(recordings, Sized) else None
        waiting = enumerate(recordings)
        running: dict[int, _Recording] = {}
        finished: dict[int, Transcript | Error] = {}
        given = 0
        with Meter(progress, "Transcribing", "file") as meter, _jobs.Jobs() as jobs:
            while True:
                for index, audio in itertools.islice(waiting, self._concurrency - len(running)):
                    try:
                        if total is None and hasattr(audio, "__array__"):
                            audio = _audio.to_samples(audio).copy()  # A generator may refill it.
                        running[index] = self._start(jobs, index, audio, sample_rate, options)
                    except Error as error:
                        finished[index] = error
                if not running and not finished:
                    return
                for message in jobs.collect() if running and given not in finished else ():
                    running[message.sender].take(message)
                    if message.kind == "done":
                        finished[message.sender] = _end(jobs, message.sender, running)
                meter.update(given + len(finished), total)
                while given in finished:
                    yield finished.pop(given)
                    given += 1


def _end(jobs: _jobs.Jobs, index: int, running: dict[int, _Recording]) -> Transcript | Error:
    recording = running.pop(index)
    with recording.cleanup:
        try:
            return recording.finish(jobs.finish(index))
        except Error as error:
            return error


def _raising(outcomes: Generator[Transcript | Error, None, None]) -> Iterator[Transcript]:
    with contextlib.closing(outcomes):
        for outcome in outcomes:
            if isinstance(outcome, Error):
                raise outcome
            yield outcome
