"""The C API as a program built against its first release sees it. These layouts never change."""

import ctypes as c

OK, INVALID_ARGUMENT, BAD_INPUT, BAD_MODEL, NO_DEVICE, CANCELLED = 0, 1, 2, 3, 7, 10
TEXT, HANDLE, INT, REAL, SIZE = c.c_char_p, c.c_void_p, c.c_int32, c.c_double, c.c_size_t


def struct(*groups):
    fields = [(name, kind) for kind, names in groups for name in names.split()]
    return type("Struct", (c.Structure,), {"_fields_": fields})


Word = struct((TEXT, "text"), (REAL, "start end probability"))
Segment = struct(
    (TEXT, "text"),
    (REAL, "start end"),
    (c.POINTER(Word), "words"),
    (SIZE, "word_count"),
    (c.POINTER(INT), "tokens"),
    (SIZE, "token_count"),
    (TEXT, "language speaker"),
    (REAL, "temperature avg_logprob compression_ratio no_speech_prob"),
)
Device = struct((TEXT, "id name problem"), (c.c_uint64, "memory_bytes"))
OnDevice = c.CFUNCTYPE(None, HANDLE, c.POINTER(Device))
Callbacks = struct(
    (SIZE, "size"),
    (HANDLE, "user"),
    (c.CFUNCTYPE(None, HANDLE, c.POINTER(Segment)), "on_segment"),
    (c.CFUNCTYPE(None, HANDLE, REAL, REAL), "on_progress"),
    (c.CFUNCTYPE(None, HANDLE, INT, TEXT), "on_log"),
    (c.CFUNCTYPE(INT, HANDLE), "should_cancel"),
    (c.CFUNCTYPE(None, HANDLE, TEXT, c.c_uint64, c.c_uint64), "on_download"),
    (c.CFUNCTYPE(None, HANDLE, TEXT, INT, REAL, REAL), "on_live_text"),
)
EngineOptions = struct(
    (SIZE, "size"),
    (TEXT, "model device"),
    (INT, "weights translate threads batch"),
    (c.c_uint64, "max_memory"),
)
Options = struct(
    (SIZE, "size"),
    (TEXT, "language prompt hotwords"),
    (INT, "translate word_timestamps beam_size best_of"),
    (c.POINTER(REAL), "temperatures"),
    (SIZE, "temperature_count"),
    (c.c_uint64, "seed"),
    (REAL, "patience length_penalty compression_ratio_threshold logprob_threshold"),
    (REAL, "no_speech_threshold vad_threshold start end"),
    (INT, "track vad timestamps sequential condition_on_previous_text speakers_by_channel"),
)
SubtitleOptions = struct(
    (SIZE, "size"),
    (INT, "max_line_width max_line_count max_words highlight_words"),
    (REAL, "max_seconds"),
)

# Each function's result, then its arguments.
FUNCTIONS = {
    "version": [TEXT],
    "last_error": [TEXT],
    "engine_options_init": [None, HANDLE, SIZE],
    "options_init": [None, HANDLE, SIZE],
    "subtitle_options_init": [None, HANDLE, SIZE],
    "list_devices": [INT, OnDevice, HANDLE],
    "engine_open": [INT, HANDLE, HANDLE, HANDLE],
    "engine_close": [None, HANDLE],
    "engine_model": [TEXT, HANDLE],
    "engine_device": [TEXT, HANDLE],
    "engine_concurrency": [INT, HANDLE],
    "transcribe_file": [INT, HANDLE, TEXT, HANDLE, HANDLE, HANDLE],
    "transcribe_bytes": [INT, HANDLE, HANDLE, SIZE, HANDLE, HANDLE, HANDLE],
    "transcribe_samples": [INT, HANDLE, HANDLE, SIZE, HANDLE, HANDLE, HANDLE],
    "transcript_text": [TEXT, HANDLE],
    "transcript_language": [TEXT, HANDLE],
    "transcript_language_probability": [REAL, HANDLE],
    "transcript_duration": [REAL, HANDLE],
    "transcript_segment_count": [SIZE, HANDLE],
    "transcript_segment": [c.POINTER(Segment), HANDLE, SIZE],
    "transcript_warning": [TEXT, HANDLE, SIZE],
    "transcript_free": [None, HANDLE],
    "transcript_render": [INT, HANDLE, TEXT, HANDLE, HANDLE],
    "text_free": [None, HANDLE],
    "live_open": [INT, HANDLE, INT, HANDLE, HANDLE, HANDLE],
    "live_push": [INT, HANDLE, HANDLE, SIZE],
    "live_finish": [INT, HANDLE],
    "live_close": [None, HANDLE],
}


class Failure(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


class Library:
    def __init__(self, path):
        self.path = path
        loaded = c.CDLL(str(path))
        for name, (result, *arguments) in FUNCTIONS.items():
            function = getattr(loaded, f"harken_{name}")
            function.restype, function.argtypes = result, arguments
            setattr(self, name, function)

    def make(self, function, *arguments):
        """Calls a function that gives its result through its last argument."""
        result = HANDLE(1)
        arguments = [c.byref(one) if isinstance(one, c.Structure) else one for one in arguments]
        status = getattr(self, function)(*arguments, c.byref(result))
        assert (status == OK) == (result.value is not None)
        if status != OK:
            raise Failure(status, self.last_error().decode())
        return result

    def options(self, kind=Options, **fields):
        prefix = {Options: "", EngineOptions: "engine_", SubtitleOptions: "subtitle_"}[kind]
        options = kind()
        getattr(self, f"{prefix}options_init")(c.byref(options), c.sizeof(options))
        for name, value in fields.items():
            setattr(options, name, value)
        return options

    def render(self, transcript, extension, options=None):
        text = self.make("transcript_render", transcript, extension.encode(), options)
        rendered = c.string_at(text).decode()
        self.text_free(text)
        return rendered


def callbacks(**functions):
    kinds = dict(Callbacks._fields_)
    wrapped = {name: kinds[name](function) for name, function in functions.items()}
    return Callbacks(size=c.sizeof(Callbacks), user=7, **wrapped)
