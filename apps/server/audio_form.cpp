#include "server/audio_form.h"

#include <algorithm>

#include "server/limits.h"
#include "server/net/multipart.h"
#include "server/set_option.h"

namespace harken::server {
namespace {

std::vector<std::string> values_of(const FormFields& fields, const std::string& name) {
  std::vector<std::string> values;
  for (auto [field, end] = fields.equal_range(name); field != end; ++field) {
    if (const auto bare = base::without_margins(field->second); !bare.empty()) {
      values.emplace_back(bare);
    }
  }
  return values;
}

std::string last_of(const FormFields& fields, const std::string& name, const char* otherwise) {
  const auto values = values_of(fields, name);
  return values.empty() ? otherwise : values.back();
}

// Takes the field `name`, if the form has it. Repeats make a list; otherwise the last counts.
void read_field(const FormFields& fields, const std::string& name, const options::Option& option) {
  const bool list = option.most_items > 0;
  std::string typed;
  for (const std::string& value : values_of(fields, name)) {
    if (!list) typed.clear();
    // OpenAI's temperature is one number, so "0,1" is no list here either.
    if (name == "temperature" && value == "0,1") {
      throw HttpError(400, name + ": write decimals with a point", name);
    }
    typed += typed.empty() ? value : ", " + value;
  }
  if (!typed.empty()) set_option(option, typed, name);
}

FormFields read_fields(const ServerOptions& server, HttpConnection& connection,
                       const Request& request, Spool& upload) {
  FormFields fields;
  std::string* field = nullptr;  // Null while the file is arriving.
  size_t text_bytes = 0;
  int files = 0;
  const auto count_text = [&](size_t bytes) {
    text_bytes += bytes;
    if (text_bytes > max_form_text_bytes) throw HttpError(413, "the form's fields are too long");
  };
  // Lists arrive as "name[]", or from some clients as plain repeats.
  const auto add = [&](const std::string& name) {
    const size_t length = name.size() - (name.ends_with("[]") ? 2 : 0);
    return &fields.emplace(name.substr(0, length), "")->second;
  };
  MultipartReader reader(request.header("content-type"),
                         {.begin_part =
                              [&](const std::string& name) {
                                count_text(name.size());
                                field = name == "file" ? nullptr : add(name);
                                if (field == nullptr && ++files > 1) {
                                  throw HttpError(400, "a request takes one file", "file");
                                }
                              },
                          .append =
                              [&](std::string_view bytes) {
                                if (field == nullptr) return upload.append(bytes);
                                count_text(bytes.size());
                                field->append(bytes);
                              }});
  connection.read_body(server.max_upload_bytes,
                       [&](std::string_view bytes) { reader.feed(bytes); });
  reader.finish();
  if (files == 0) throw HttpError(400, "the form has no 'file'", "file");
  return fields;
}

void read_options(const FormFields& fields, TranscribeOptions& options) {
  const std::vector<double> ladder = options.search.temperatures;
  const options::Table rows = options::table(options);
  set_languages(find(rows, "language"), values_of(fields, "languages"));
  read_field(fields, "vad_filter", find(rows, "vad"));
  read_field(fields, "chunking_strategy[threshold]", find(rows, "vad_threshold"));
  for (const options::Option& option : rows) {
    if (!option.for_programs) read_field(fields, std::string(option.name), option);
  }
  add_hotwords(options.hotwords, values_of(fields, "keywords"));
  // To OpenAI's clients, 0 means the usual fallback.
  if (options.search.temperatures == std::vector{0.0}) options.search.temperatures = ladder;
}

void read_response(const FormFields& fields, AudioForm& form) {
  form.response_format = base::lower_case(last_of(fields, "response_format", "json"));
  const std::vector<std::string> served{"json", "verbose_json", "text", "srt", "vtt", "md", "docx"};
  if (std::ranges::find(served, form.response_format) == served.end()) {
    throw HttpError(400, "response_format must be json, verbose_json, text, srt, vtt, md or docx",
                    "response_format");
  }
  read_field(fields, "stream", {.field = &form.stream});
  const auto granularities = values_of(fields, "timestamp_granularities");
  form.list_segments = granularities.empty();
  form.list_words = form.job.options.word_timestamps;
  for (const std::string& typed : granularities) {
    const std::string granularity = base::lower_case(typed);
    if (granularity != "word" && granularity != "segment") {
      throw HttpError(400, "a granularity is 'word' or 'segment'", "timestamp_granularities");
    }
    (granularity == "word" ? form.list_words : form.list_segments) = true;
  }
  for (const std::string& extra : values_of(fields, "include")) {
    if (extra != "segments") {
      throw HttpError(400, "only 'segments' can be included; verbose_json has the probabilities",
                      "include");
    }
    form.stream_segments = true;
  }
  if (!form.response_format.ends_with("json") && form.response_format != "text") {
    form.file_format = parse_format(form.response_format);
    form.output = parse_output_options(fields);
  }
  form.job.options.word_timestamps = form.list_words || form.file_format;
}

void read_script(const FormFields& fields, AudioForm& form) {
  if (values_of(fields, "script").empty()) return;
  if (form.stream)
    throw HttpError(400, "a script is timed only once all is heard, so it cannot be streamed",
                    "stream");
  try {
    // With its blank lines, which the numbers in warnings count.
    form.script = parse_script(std::prev(fields.upper_bound("script"))->second);
  } catch (const Error& error) {
    throw HttpError(400, std::string("script: ") + error.what(), "script");
  }
  form.job.options.word_timestamps = true;
}

}  // namespace

OutputOptions parse_output_options(const FormFields& fields) {
  OutputOptions output;
  for (const options::Option& option : options::table(output)) {
    read_field(fields, std::string(option.name), option);
  }
  return output;
}

AudioForm parse_audio_form(const FormFields& fields, const TranscribeOptions& defaults) {
  AudioForm form{.job = {.model = clipped(last_of(fields, "model", "")), .options = defaults}};
  read_options(fields, form.job.options);
  trim_context(form.job.options.prompt, form.job.options.hotwords, form.job.warnings);
  read_response(fields, form);
  read_script(fields, form);
  return form;
}

AudioForm read_audio_form(const ServerOptions& server, HttpConnection& connection,
                          const Request& request, Spool& upload) {
  return parse_audio_form(read_fields(server, connection, request, upload), server.defaults);
}

}  // namespace harken::server
