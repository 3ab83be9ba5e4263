"""Writes valid inputs for each fuzz target to start from: seeds.py FOLDER."""

import base64
import json
import math
import pickle
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from torch_files import onnx_file, torch_file
from toy_model import TOKENS, WIDTH, greeter, model_files, tensor_shapes

TESTS = Path(__file__).resolve().parent.parent


def text(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


def zeros(count):
    return b"ZERO" + count.to_bytes(3, "little")


def integers(*values):
    return struct.pack(f"<{len(values)}i", *values)


def safetensors():
    lists = {"tokens.lengths": [1] * 256, "tokens.suppressed": [1, 2], "alignment_heads": [0, 0]}
    lists["tokens.suppressed_first"] = [32]
    data = bytes(range(256))
    header = {"tokens.bytes": {"dtype": "U8", "shape": [256], "data_offsets": [0, 256]}}

    def add(name, dtype, shape, size):
        span = [len(data), len(data) + size * math.prod(shape)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": span}

    for dtype, size in [("BF16", 2), ("F16", 2), ("F32", 4)]:
        add(dtype, dtype, [2, 3], size)
    plain = text(dict(list(header.items())[1:]))
    yield plain + b"\0" + data + zeros(24)
    yield struct.pack("<Q", len(plain)) + plain + data + zeros(24)

    for name, values in lists.items():
        add(name, "I32", [len(values)], 4)
        data += integers(*values)
    for name, shape in tensor_shapes().items():
        add(name, "F16", shape, 2)
    for name, dtype, columns, scales in [("fc1", "I8", WIDTH, []), ("fc2", "U8", WIDTH // 2, [2])]:
        name = f"decoder.layers.0.{name}.weight"
        add(name, dtype, [WIDTH, columns], 1)
        add(f"{name}.scales", "F16", [WIDTH, *scales], 2)
    add(f"{name}.offsets", "F16", [WIDTH, 2], 2)
    facts = {"harken_format": 1, "synthetic": 0, "no_timestamps": 362, "vocabulary": TOKENS}
    facts |= {"width": WIDTH, "hidden": WIDTH, "mel_bins": 80}
    facts |= {"encoder_layers": 1, "decoder_layers": 1}
    header["__metadata__"] = {key: str(value) for key, value in facts.items()}
    yield text(header) + b"\0" + data + zeros(2 * TOKENS * WIDTH)


def ggml():
    shapes = {"encoder.positional_embedding": [1500, WIDTH]}
    shapes |= {name: shape for name, shape in tensor_shapes().items() if "fc" not in name}
    shapes["decoder.embed_tokens.weight"] = [51864, WIDTH]
    del shapes["encoder.embed_positions.weight"]
    for side in ["encoder", "decoder"]:
        for name, shape in [("0", [4 * WIDTH, WIDTH]), ("2", [WIDTH, 4 * WIDTH])]:
            shapes[f"{side}.blocks.0.mlp.{name}.weight"] = shape
            shapes[f"{side}.blocks.0.mlp.{name}.bias"] = shape[:1]
    head = b"lmgg" + integers(51864, 1500, WIDTH, 1, 1, 448, WIDTH, 1, 1, 80, 2007, 0, 0, 50256)
    head += b"".join(integers(1) + bytes([byte]) for byte in range(256)) + zeros(4 * 50000)
    for kind, block_bytes in {0: 128, 2: 18, 3: 20, 6: 22, 7: 24, 8: 34}.items():
        model = head
        for name, shape in shapes.items():
            used, size = (kind, block_bytes) if name.endswith("2.weight") else (1, 64)
            if shape[-1] % 32:
                used, size = 1, 64
            model += integers(len(shape), len(name), used, *reversed(shape)) + name.encode()
            model += zeros(math.prod(shape) // 32 * size)
        yield model


def folder():
    files = model_files(greeter())
    config = json.loads(files["config.json"]) | {"vocab_size": TOKENS + 4}
    config |= {"activation_function": "gelu", "tie_word_embeddings": True, "num_mel_bins": 80}
    table = json.loads(files["vocab.json"]) | {"th": 256, "the": 257, "Ġthe": 258, "Ð´": 259}
    generation = {"suppress_tokens": [1, 2], "begin_suppress_tokens": [220]}
    generation |= {"alignment_heads": [[0, 0]], "no_timestamps_token_id": 366}
    index = {"weight_map": {"a": "weights.safetensors"}}
    tokenizer = {"added_tokens": [{"id": 260}], "model": {"vocab": table | {"<|endoftext|>": 260}}}
    sample = "I'll  take the 12 дней \t\n♪ then".encode()
    yield b"\0".join([text(config), text(generation), b"", text(table), b"", sample])
    yield b"\0".join([text(config), b"", text(index), b"", text(tokenizer), sample])


def records():
    word = {"word": " Hi,", "start": 0.5, "end": 1.0, "probability": 0.9}
    segment = {"id": 0, "seek": 0, "start": 0.5, "end": 2.0, "text": " Hi, 你好.", "tokens": [1]}
    segment |= {"avg_logprob": -0.2, "speaker": 1}
    segment["words"] = [word, word | {"word": " 你好.", "start": 1.0, "end": 2.0}]
    yield b"j" + (TESTS / "cli/journal-v1.jsonl").read_bytes().replace(b"a.wav", b"%D0%B4.wav")
    yield b"rharken-resume 1 %016x\n%b\n! a warning\n@ 30.5 en\n{" % (1, text(segment))
    yield b"rharken-resume 2 %016x %016x\n%b\n@ 30.5 - 7 8\n" % (2, 3, text(segment))
    yield b"s" + text({"language": "en", "duration": 3, "segments": [segment, segment]})
    yield b"s1\r\n00:00:01,000 --> 00:00:02,000\r\n{\\an8}<i>Ann: a &amp;\r\nb</i>\r\n"
    yield b"sWEBVTT\n\nNOTE a\n\nid\n00:01.000 --> 00:02.000 line:0\n<v A>a<00:01.500><c> &#98;</c>"
    yield b"tmatmul f32[2, 3] gelu\ttiled\nlayer_norm\tplain\n"
    yield b"charken cache 1 cbf29ce484222325 9\n0|||||0|\n"


def multipart():
    fields = {"model": "whisper-1", "language": "German", "prompt": "Hi", "temperature": "0.5"}
    fields |= {"response_format": "srt", "stream": "true", "timestamp_granularities[]": "word"}
    fields |= {"keywords[]": "a", "beam_size": "2", "include[]": "segments", "file": "RIFF\r\n--"}
    part = '--edge\r\nContent-Disposition: form-data; name="{}"; filename="a\\";b"\r\n\r\n{}\r\n'
    body = ("".join(part.format(*field) for field in fields.items()) + "--edge--\r\n").encode()
    head = b"POST /v1/audio/transcriptions?a=%41+b HTTP/1.1\r\nExpect: 100-continue\r\n"
    head += b'Content-Type: multipart/form-data; boundary="edge"\r\n'
    yield b"\xff%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body)
    yield b"\7%bTransfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (head, len(body), body)


def wyoming():
    def event(kind, data, payload=b""):
        head = {"type": kind, "data_length": len(text(data)), "payload_length": len(payload)}
        return text(head) + b"\n" + text(data) + payload

    audio = {"rate": 16000, "width": 2, "channels": 1}
    request = {"language": "en", "name": "tiny", "transcript_names": ["a"]}
    yield b"\xff" + event("describe", {}) + b'{"type":"ping","data":{"text":"a"}}\n'
    start = event("transcribe", request) + event("audio-start", audio)
    yield b"\7" + start + 2 * event("audio-chunk", audio, b"\1\2") + event("audio-stop", {})


def realtime():
    def buffer(action, samples=b""):
        audio = {"audio": base64.b64encode(samples).decode()} if samples else {}
        return {"type": f"input_audio_buffer.{action}", **audio}

    def update(**settings):
        return {"type": "session.update", "session": {"audio": {"input": settings}}}

    speech, pause = buffer("append", b"\0\x40" * 2), buffer("append", bytes(8))
    commit, clear = buffer("commit"), buffer("clear")
    detection = {"type": "server_vad", "threshold": 0.4, "silence_duration_ms": 200}
    turns, no_turns = update(turn_detection=detection), update(turn_detection=None)
    words = {"model": "a", "languages": ["en"], "prompt": "b", "keywords": ["c", "d"]}
    flat = {"input_audio_format": "g711_ulaw", "include": ["harken.previews"]}
    for events in [
        [update(format={"type": "audio/pcm", "rate": 16000}, transcription=words), speech, pause],
        [{"type": "transcription_session.update", "session": flat, "event_id": "a"}, speech],
        [turns, speech, pause, speech, commit, clear, commit],
        [no_turns, speech, commit, pause, clear, turns, speech],
    ]:
        yield b"\0" + b"\n".join(map(text, events))


def tensor_files():
    matrix = np.arange(6, dtype=np.float32).reshape(2, 3)
    yield onnx_file({"a": matrix, "b": matrix[0]})
    yield torch_file({"dims": {"n": 3}, "state": {"a": matrix, "b": matrix.astype("f2").T}})
    for protocol in 2, 4:
        yield pickle.dumps({"a": [1, 2**40, 0.5, None, (b"b", {3})], "c": Path("d")}, protocol)


def audio():
    picture = "-f lavfi -i color=s=16x16:r=2:d=1"
    kinds = [
        *(f"-t 0.1 a.{extension}" for extension in ["wav", "w64", "aiff", "caf", "au", "flac"]),
        *(f"-t 4 -b:a 8k a.{extension}" for extension in ["mp3", "aac", "opus", "webm", "m4a"]),
        "-t 0.1 -rf64 always -c:a adpcm_ms a.wav",
        "-t 0.3 -ac 6 -ar 32000 -b:a 128k a.ac3",
        "-t 1 -ar 16000 -b:a 24k a.wma",
        "-t 1 -b:a 8k -movflags empty_moov -frag_duration 300000 a.mp4",
        *(f"{picture} -t 1 -b:a 8k -c:a aac a.{extension}" for extension in ["ts", "flv", "avi"]),
        f"{picture} -t 1 -map 0 -map 0 -map 1 -c:v mpeg4 -c:a aac -b:a 8k -metadata:s:1 "
        "language=ger -metadata:s:0 title=Commentary a.mkv",
    ]
    with tempfile.TemporaryDirectory() as folder:
        for kind in kinds:
            source = "aevalsrc=sin(2000*t)/2|sin(3000*t)/2:s=8000"
            command = ["ffmpeg", "-nostdin", "-y", "-v", "error", "-f", "lavfi", "-i", source]
            subprocess.run([*command, *kind.split()], cwd=folder, check=True)
            made = (Path(folder) / kind.split()[-1]).read_bytes()
            yield made + b"\0"
            yield made + b"TAG" + bytes(125) + made + b"\x21"


if __name__ == "__main__":
    models = [safetensors, ggml, folder, tensor_files]
    for target in [audio, *models, records, multipart, wyoming, realtime]:
        corpus = Path(sys.argv[1]) / target.__name__
        corpus.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(target()):
            (corpus / f"seed-{number}").write_bytes(seed)
