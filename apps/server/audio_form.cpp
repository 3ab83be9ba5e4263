#include "server/audio_form.h"

#include "server/speakers.h"

namespace harken::server {
namespace {

// The route to translations always translates. The other does when a field asks for it.
void take_task(FormFields& fields, Task of_route, UploadJob& job) {
  bool translate = job.options.task == Task::translate;
  take_option(fields, "translate", {.field = &translate});
  if (of_route == Task::translate && !translate) {
    job.warnings.emplace_back(
        "this route always translates, so 'task' and 'translate' are ignored");
  }
  job.options.task = translate ? Task::translate : of_route;
}

void take_output_options(FormFields& fields, OutputOptions& output) {
  for (const options::Option& option : options::table(output)) {
    take_option(fields, std::string(option.name), option);
  }
}

void take_response(FormFields& fields, AudioForm& form) {
  form.response_format = take_response_format(fields, {"json", "verbose_json", "text", "srt", "vtt",
                                                       "md", "docx", "diarized_json", "rttm"});
  take_option(fields, "stream", {.field = &form.stream});
  const auto granularities = take_all(fields, "timestamp_granularities");
  form.list_segments = granularities.empty();
  form.list_words = form.job.options.word_timestamps;
  for (const std::string& typed : granularities) {
    const std::string granularity = base::lower_case(typed);
    if (granularity != "word" && granularity != "segment") {
      throw HttpError(400, "a granularity is 'word' or 'segment'", "timestamp_granularities");
    }
    (granularity == "word" ? form.list_words : form.list_segments) = true;
  }
  for (const std::string& extra : take_all(fields, "include")) {
    if (extra != "segments") {
      throw HttpError(400, "only 'segments' can be included; verbose_json has the probabilities",
                      "include");
    }
    form.stream_segments = true;
  }
  if (!form.response_format.ends_with("json") && form.response_format != "text") {
    form.file_format = parse_format(form.response_format);
    take_output_options(fields, form.output);
  }
  if (form.response_format == "diarized_json" || form.file_format == Format::rttm)
    form.job.options.speakers_by_voice = !form.job.options.speakers_by_channel;
  form.job.options.word_timestamps = form.list_words || form.file_format;
}

void take_script(FormFields& fields, AudioForm& form) {
  if (!fields.contains("script")) return;
  // With its blank lines, which the numbers in warnings count.
  const std::string text = std::prev(fields.upper_bound("script"))->second;
  if (take_all(fields, "script").empty()) return;
  if (form.stream) {
    throw HttpError(400, "a script is timed only once all is heard, so it cannot be streamed",
                    "stream");
  }
  form.script = text;
  form.job.options.word_timestamps = true;
}

}  // namespace

OutputOptions parse_output_options(FormFields fields) {
  OutputOptions output;
  take_output_options(fields, output);
  return output;
}

AudioForm parse_audio_form(FormFields fields, const TranscribeOptions& defaults) {
  AudioForm form{.job = {.options = defaults}};
  take_options(fields, form.job.options);
  take_speakers(fields, form.job.options);
  take_task(fields, defaults.task, form.job);
  // To OpenAI's clients, 0 means the usual fallback.
  std::vector<double>& temperatures = form.job.options.search.temperatures;
  if (temperatures == std::vector{0.0}) temperatures = defaults.search.temperatures;
  // Both of OpenAI's strategies cut at pauses, as Harken does unasked.
  std::erase_if(fields, [](const auto& field) {
    return (field.first == "chunking_strategy" && field.second == "auto") ||
           (field.first == "chunking_strategy[type]" && field.second == "server_vad");
  });
  take_response(fields, form);
  const bool bare = form.response_format == "json" || form.response_format == "text";
  if (bare && !form.stream_segments && form.job.options.wants_voices() &&
      !defaults.wants_voices()) {
    throw HttpError(400, "this format has no place for speakers; ask for diarized_json",
                    "response_format");
  }
  take_script(fields, form);
  finish_job(fields, form.job);
  return form;
}

}  // namespace harken::server
