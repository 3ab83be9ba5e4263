"""diarized_json and known speakers, through OpenAI's own client."""

import base64
import subprocess

import openai
import pytest
from openai.types.audio import TranscriptionDiarized, TranscriptionTextSegmentEvent

from serving import TINY, serve


@pytest.fixture(scope="module")
def create(harken, networks, talk, tmp_path_factory):
    flags = [*TINY, "-l", "en", "--beam-size", 1, "--max-duration", 40]
    with serve(harken, tmp_path_factory.mktemp("server"), *flags, env=networks) as server:
        usual = {"model": "gpt-4o-transcribe-diarize", "file": talk.path}
        usual |= {"response_format": "diarized_json", "chunking_strategy": "auto"}
        yield lambda **fields: server.client().audio.transcriptions.create(**usual | fields)


def data_url(content):
    return "data:audio/wav;base64," + base64.b64encode(content).decode()


def labels(segments):
    return [(segment.start, segment.end, segment.speaker) for segment in segments]


def test_speakers_get_letters(create, talk):
    reply = create()
    TranscriptionDiarized.model_validate(reply.to_dict())
    assert talk.names(labels(reply.segments)) == {"Ada": {"A"}, "Bo": {"B"}}
    assert "".join(segment.text for segment in reply.segments).strip() == reply.text
    assert len({segment.id for segment in reply.segments}) == len(reply.segments)
    assert reply.duration == pytest.approx(talk.turns[-1][1], abs=0.01) and reply.warnings == []


def test_a_stream_names_known_speakers(create, talk):
    wide = ["ffmpeg", "-v", "error", "-i", talk.samples["Bo"], "-ar", "48000", "-ac", "2"]
    sample = subprocess.check_output([*wide, "-f", "wav", "-"])
    assert len(sample) > 1_000_000
    known = {"known_speaker_names": ["A"], "known_speaker_references": [data_url(sample)]}
    events = list(create(stream=True, **known))
    segments = [event for event in events if isinstance(event, TranscriptionTextSegmentEvent)]
    assert talk.names(labels(segments)) == {"Ada": {"B"}, "Bo": {"A"}}
    deltas = [event for event in events if event.type == "transcript.text.delta"]
    assert [delta.segment_id for delta in deltas] == [segment.id for segment in segments]
    assert "".join(delta.delta for delta in deltas) == events[-1].text


def test_other_formats_take_our_own_fields(create):
    subtitles = create(response_format="srt", extra_body={"diarize": "voices"})
    assert "Speaker 2: " in subtitles
    assert {segment.speaker for segment in create(extra_body={"speakers": 1}).segments} == {"A"}
    with pytest.raises(openai.BadRequestError, match="no place for speakers"):
        create(response_format="text", extra_body={"diarize": "voices"})


@pytest.mark.parametrize(
    ("names", "references", "status", "message"),
    [
        (["Ada"], [], 400, "one of each"),
        (["Ada"], ["ada.wav"], 400, "data URL"),
        (["Ada"], ["data:audio/wav;base64,!!"], 400, "data URL"),
        (["Ada"], [data_url(b"no sound")], 400, "the sample of Ada"),
        (["A\nda"], [data_url(b"no sound")], 400, "one line"),
        (["Ada"], [data_url(bytes(9_100_000))], 413, "over 12000000 bytes"),
    ],
    ids=["unpaired", "path", "base64", "not audio", "name", "large"],
)
def test_bad_references_are_refused(create, names, references, status, message):
    with pytest.raises(openai.APIStatusError, match=message) as refusal:
        create(known_speaker_names=names, known_speaker_references=references)
    assert refusal.value.status_code == status


def test_a_recording_past_the_limit_is_refused(create, talk, tmp_path):
    with pytest.raises(openai.APIStatusError, match="over the limit of 40 seconds"):
        create(file=talk.repeated(200, tmp_path / "long.wav"))


def test_a_request_causes_no_download(harken, toy, talk, tmp_path):
    env = {"HF_HUB_CACHE": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}
    with (
        serve(harken, tmp_path, "-m", toy, "-d", "cpu", env=env) as server,
        pytest.raises(openai.BadRequestError, match="harken models pull speakers"),
    ):
        server.client().audio.transcriptions.create(
            model="", file=talk.path, response_format="diarized_json"
        )
