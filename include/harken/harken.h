/* Harken's C API.
 *
 * All text, paths included, is UTF-8, and times are seconds. A function that returns a status gives
 * its result through its last argument, which it sets to NULL on failure.
 *
 * Structs that the caller fills start with their size, and only ever grow at the end. The library
 * uses defaults for what a smaller struct lacks, and refuses a larger one unless the rest is zero.
 * They are read during the call, and NULL means all defaults.
 */
#ifndef HARKEN_HARKEN_H
#define HARKEN_HARKEN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HARKEN_SAMPLE_RATE 16000

typedef struct harken_engine harken_engine;
typedef struct harken_transcript harken_transcript;
typedef struct harken_live harken_live;

typedef enum harken_status {
  HARKEN_OK = 0,
  HARKEN_INVALID_ARGUMENT = 1,
  HARKEN_BAD_INPUT = 2, /* The recording cannot be read. */
  HARKEN_BAD_MODEL = 3, /* The model is unknown, damaged or of another kind. */
  HARKEN_TOO_LARGE = 4,
  HARKEN_IO = 5,
  HARKEN_NETWORK = 6,
  HARKEN_NO_DEVICE = 7,
  HARKEN_DEVICE_FAILURE = 8,
  HARKEN_OUT_OF_MEMORY = 9,
  HARKEN_CANCELLED = 10,
  HARKEN_UNEXPECTED = 11
} harken_status;

enum {
  HARKEN_WEIGHTS_AUTO = 0,
  HARKEN_WEIGHTS_F32 = 1,
  HARKEN_WEIGHTS_F16 = 2,
  HARKEN_WEIGHTS_INT8 = 3,
  HARKEN_WEIGHTS_INT4 = 4,
  HARKEN_WEIGHTS_FP8 = 5
};
enum { HARKEN_LOG_INFO = 0, HARKEN_LOG_WARNING = 1 };

const char* harken_version(void);
/* One line about this thread's latest failure, valid until its next one. */
const char* harken_last_error(void);

/* Results belong to the library. Later versions may add fields, except to harken_word. */

typedef struct harken_word {
  const char* text; /* With its leading space, where the language has one. */
  double start;
  double end;
  double probability;
} harken_word;

typedef struct harken_segment {
  const char* text;
  double start;
  double end;
  const harken_word* words; /* With harken_options.word_timestamps. */
  size_t word_count;
  const int32_t* tokens;
  size_t token_count;
  const char* language; /* Empty unless it may change within the recording. */
  const char* speaker;  /* Empty unless speakers are labelled. */
  double temperature;
  double avg_logprob;
  double compression_ratio;
  double no_speech_prob;
  int32_t unspoken; /* Part of a script that was not heard. */
} harken_segment;

/* A stretch in which one person speaks. Turns overlap where people do. */
typedef struct harken_turn {
  const char* speaker;
  double start;
  double end;
} harken_turn;

typedef struct harken_known_speaker {
  const char* name;
  const void* sample; /* The bytes of a media file in which this person speaks the most. */
  size_t sample_bytes;
} harken_known_speaker;

typedef struct harken_device {
  const char* id; /* For harken_engine_options.device. */
  const char* name;
  const char* problem; /* Why it is unusable; else empty. */
  uint64_t memory_bytes;
} harken_device;

/* Zero it, then set `size` and those wanted. What a callback is given lasts until it returns. */
typedef struct harken_callbacks {
  size_t size;
  void* user;
  /* These three run on the calling thread. `duration` is an estimate, or 0 when unknown. */
  void (*on_segment)(void* user, const harken_segment* segment);
  void (*on_progress)(void* user, double position, double duration);
  void (*on_log)(void* user, int32_t level, const char* message);
  /* Asked often, possibly from another thread, while downloading or transcribing a recording.
   * Anything but 0 makes the call return HARKEN_CANCELLED soon. */
  int32_t (*should_cancel)(void* user);
  /* `total` is 0 until it is known. */
  void (*on_download)(void* user, const char* file, uint64_t done, uint64_t total);
  /* Final text is never taken back. Other text is a guess at what follows, until the next call. */
  void (*on_live_text)(void* user, const char* text, int32_t is_final, double start, double end);
} harken_callbacks;

typedef struct harken_engine_options {
  size_t size;
  const char* model;   /* A name, Hugging Face id, folder or file; NULL suits the device. */
  const char* device;  /* "auto" (or NULL), "cpu", "cuda:1", "all"... */
  int32_t weights;     /* A HARKEN_WEIGHTS_ value. */
  int32_t translate;   /* Makes the default model one that can. */
  int32_t threads;     /* 0 for every core. */
  int32_t batch;       /* Windows in flight on each device; 0 suits the device. */
  uint64_t max_memory; /* Bytes on each device; 0 for most of what is free. */
  int64_t beam_size;   /* The usual one, to lay out memory for. 1 is greedy; 0 means 5. */
  /* The files of the networks that tell voices apart; NULL downloads them when they are needed. */
  const char* speaker_model;
  const char* segmentation_model;
} harken_engine_options;

typedef struct harken_options {
  size_t size;
  const char* language; /* A code or an English name. NULL detects it; "multi" follows switches. */
  const char* prompt;   /* Context for the start. */
  const char* hotwords; /* Names for every window. */
  int32_t translate;    /* Into English. */
  int32_t word_timestamps;
  int32_t beam_size; /* 1 is greedy. */
  int32_t best_of;
  const double* temperatures; /* Tried in turn until a window passes; NULL for 0, 0.2... 1. */
  size_t temperature_count;
  uint64_t seed;
  double patience;
  double length_penalty; /* NAN turns off each of these four. */
  double compression_ratio_threshold;
  double logprob_threshold;
  double no_speech_threshold;
  double vad_threshold;
  double start;
  double end;    /* NAN for all of it. */
  int32_t track; /* From 0; -1 to choose by `language` and the file's flags. */
  int32_t vad;
  int32_t timestamps;
  int32_t sequential; /* The reference algorithm. */
  int32_t condition_on_previous_text;
  int32_t speakers_by_channel;
  int32_t use_channel; /* Uses only `channel`, from 0, in place of a mix. */
  int32_t channel;
  int64_t speakers_by_voice; /* Each of the fields below implies it. */
  int32_t min_speakers;      /* 0 for no bound, like the next. */
  int32_t max_speakers;
  const harken_known_speaker* known_speakers;
  size_t known_speaker_count;
} harken_options;

typedef struct harken_subtitle_options {
  size_t size;
  int32_t max_line_width;
  int32_t max_line_count;
  int32_t max_words; /* 0 for no limit. */
  int32_t highlight_words;
  double max_seconds;
  /* Rules that cues are stretched into silence to keep; 0 for none. */
  double min_seconds;
  double max_reading_speed; /* Columns a second. */
  double max_lead;          /* Seconds that a cue may come early to keep those two. */
  double min_gap;
  double offset; /* Added to every time. */
  int64_t
      reshape; /* Applies the limits to cues that were read from subtitles, even the defaults. */
  int64_t dialogue; /* Leaves names out, and shows a quick exchange as one cue with dashes. */
} harken_subtitle_options;

/* Each fills in `size`, which is the struct's sizeof, and the defaults. */
void harken_engine_options_init(harken_engine_options* options, size_t size);
void harken_options_init(harken_options* options, size_t size);
void harken_subtitle_options_init(harken_subtitle_options* options, size_t size);

/* Fastest first. */
harken_status harken_list_devices(void (*on_device)(void* user, const harken_device* device),
                                  void* user);

/* Loads a model, downloading it if need be. Any number of threads may use one engine at once. */
harken_status harken_engine_open(const harken_engine_options* options,
                                 const harken_callbacks* callbacks, harken_engine** engine);
/* No call or live stream may still be using it. Like all that free, it accepts NULL. */
void harken_engine_close(harken_engine* engine);
const char* harken_engine_model(const harken_engine* engine);
const char* harken_engine_device(const harken_engine* engine);
/* How many calls at once keep the devices busy. */
int32_t harken_engine_concurrency(const harken_engine* engine);

/* These block until done. With NULL for `transcript`, segments go only to on_segment, and memory
 * does not grow with the text. */
harken_status harken_transcribe_file(const harken_engine* engine, const char* path,
                                     const harken_options* options,
                                     const harken_callbacks* callbacks,
                                     harken_transcript** transcript);
/* The bytes of a media file. */
harken_status harken_transcribe_bytes(const harken_engine* engine, const void* bytes, size_t count,
                                      const harken_options* options,
                                      const harken_callbacks* callbacks,
                                      harken_transcript** transcript);
/* Mono at HARKEN_SAMPLE_RATE, full scale 1. */
harken_status harken_transcribe_samples(const harken_engine* engine, const float* samples,
                                        size_t count, const harken_options* options,
                                        const harken_callbacks* callbacks,
                                        harken_transcript** transcript);

/* What these return lasts until the transcript is freed. */
const char* harken_transcript_text(const harken_transcript* transcript);
/* A code; empty when nothing was spoken. */
const char* harken_transcript_language(const harken_transcript* transcript);
double harken_transcript_language_probability(const harken_transcript* transcript);
double harken_transcript_duration(const harken_transcript* transcript);
/* Whether a whole recording that was joined into the input could not be read. */
int32_t harken_transcript_incomplete(const harken_transcript* transcript);
size_t harken_transcript_segment_count(const harken_transcript* transcript);
/* These three return NULL past the last. */
const harken_segment* harken_transcript_segment(const harken_transcript* transcript, size_t index);
const harken_turn* harken_transcript_turn(const harken_transcript* transcript, size_t index);
const char* harken_transcript_warning(const harken_transcript* transcript, size_t index);
void harken_transcript_free(harken_transcript* transcript);

/* Reads the bytes of a JSON transcript, or of SRT or WebVTT subtitles. */
harken_status harken_transcript_parse(const void* bytes, size_t count,
                                      harken_transcript** transcript);

/* Times a script: the bytes of plain text, SRT, WebVTT or JSON. `heard` is the recording's
 * transcript, made with word_timestamps. The result has the script's text, and warnings about lines
 * that were not spoken and speech that the script lacks. */
harken_status harken_transcript_align(const harken_transcript* heard, const void* script,
                                      size_t count, harken_transcript** transcript);

/* `format` is "txt", "srt", "vtt", "json", "tsv", "csv", "lrc", "md" or "rttm". */
harken_status harken_transcript_render(const harken_transcript* transcript, const char* format,
                                       const harken_subtitle_options* options, char** text);
/* The same, also for "docx", which is not text. Of the callbacks it calls on_log, about cues that
 * break a rule. */
harken_status harken_transcript_render_bytes(const harken_transcript* transcript,
                                             const char* format,
                                             const harken_subtitle_options* options,
                                             const harken_callbacks* callbacks, size_t* count,
                                             char** bytes);
void harken_text_free(char* text);

/* Speech while it is spoken: mono samples at `rate` a second, pushed from one thread at a time.
 * on_live_text and on_log run on a thread of the stream's own. Of the options it reads the
 * language, task, prompt, hotwords, vad_threshold and those of the search. */
harken_status harken_live_open(const harken_engine* engine, int32_t rate,
                               const harken_options* options, const harken_callbacks* callbacks,
                               harken_live** live);
harken_status harken_live_push(harken_live* live, const float* samples, size_t count);
/* Returns once all that was pushed has been delivered as final text. */
harken_status harken_live_finish(harken_live* live);
/* Drops what is not yet final. */
void harken_live_close(harken_live* live);

#ifdef __cplusplus
}
#endif

#endif
