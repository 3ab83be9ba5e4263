"""Transcription of an archive on a Ray cluster. It needs `pip install "harken[ray]"`."""

try:
    from harken.ray.inputs import find_recordings
    from harken.ray.job import Summary, transcribe
    from harken.ray.worker import Transcriber
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f'{error}; harken.ray needs: pip install "harken[ray]"') from None

__all__ = ["Summary", "Transcriber", "find_recordings", "transcribe"]
