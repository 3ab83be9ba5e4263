"""faster_whisper.audio"""

from __future__ import annotations

from harken.audio import SAMPLE_RATE, Audio, Samples, load_audio, load_channels
from harken.errors import InvalidArgumentError


def decode_audio(
    input_file: Audio, sampling_rate: int = SAMPLE_RATE, split_stereo: bool = False
) -> Samples | tuple[Samples, Samples]:
    """A recording as float32 samples: mono, or with `split_stereo` its left and right."""
    if sampling_rate != SAMPLE_RATE:
        raise InvalidArgumentError(f"Harken decodes to {SAMPLE_RATE} Hz only, not {sampling_rate}")
    if not split_stereo:
        return load_audio(input_file)
    channels = load_channels(input_file, None, separate=True)
    return channels[0], channels[1] if len(channels) > 1 else channels[0].copy()
