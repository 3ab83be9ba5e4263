#include "server/audio_form.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <locale>
#include <map>
#include <sstream>
#include <vector>

#include "harken/languages.h"
#include "server/limits.h"
#include "server/net/multipart.h"

namespace harken::server {
namespace {

class Fields {
 public:
  // Lists arrive as "name[]", or from some clients as plain repeats.
  std::string& add(const std::string& name) {
    return values_[name.ends_with("[]") ? name.substr(0, name.size() - 2) : name].emplace_back();
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& name) const {
    std::vector<std::string> list;
    if (const auto found = values_.find(name); found != values_.end()) {
      for (const std::string& value : found->second) {
        if (const auto bare = base::without_margins(value); !bare.empty()) list.emplace_back(bare);
      }
    }
    return list;
  }

  [[nodiscard]] std::optional<std::string> text(const std::string& name) const {
    const auto values = list(name);
    return values.empty() ? std::nullopt : std::optional(values.back());
  }

  [[nodiscard]] std::optional<bool> flag(const std::string& name) const {
    const auto given = text(name);
    if (!given) return std::nullopt;
    const std::string value = base::lower_case(*given);
    if (value == "true" || value == "1") return true;
    if (value == "false" || value == "0") return false;
    throw HttpError(400, name + " must be true or false", name);
  }

  template <class T>
  [[nodiscard]] std::optional<T> number(const std::string& name, T least, T most) const {
    const auto given = text(name);
    if (!given) return std::nullopt;
    std::istringstream stream(*given);
    stream.imbue(std::locale::classic());
    T value{};
    if (!(stream >> value) || !stream.eof() || value < least || value > most) {
      throw HttpError(400, fmt::format("{} must be a number from {} to {}", name, least, most),
                      name);
    }
    return value;
  }

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

Fields read_fields(const ServerOptions& server, HttpConnection& connection, const Request& request,
                   Spool& upload) {
  Fields fields;
  std::string* field = nullptr;  // Null while the file is arriving.
  size_t text_bytes = 0;
  int files = 0;
  const auto count_text = [&](size_t bytes) {
    text_bytes += bytes;
    if (text_bytes > max_form_text_bytes) throw HttpError(413, "the form's fields are too long");
  };
  MultipartReader reader(request.header("content-type"),
                         {.begin_part =
                              [&](const std::string& name) {
                                count_text(name.size());
                                field = name == "file" ? nullptr : &fields.add(name);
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

void read_language(const Fields& fields, TranscribeOptions& options) {
  const auto candidates = fields.list("languages");
  auto language = fields.text("language");
  if (!language && !candidates.empty()) language = candidates.size() == 1 ? candidates[0] : "multi";
  if (!language) return;
  const std::string typed = base::lower_case(*language);
  try {
    options.language = typed == "auto" ? "" : typed == "multi" ? typed : language_code(typed);
  } catch (const Error& error) {
    throw HttpError(400, error.what(), "language");
  }
}

void read_options(const Fields& fields, TranscribeOptions& options) {
  read_language(fields, options);
  options.prompt = fields.text("prompt").value_or(options.prompt);
  options.hotwords = fields.text("hotwords").value_or(options.hotwords);
  for (const std::string& keyword : fields.list("keywords")) {
    options.hotwords += options.hotwords.empty() ? keyword : ", " + keyword;
  }
  if (const double temperature = fields.number("temperature", 0.0, 1.0).value_or(0);
      temperature > 0) {
    options.search.temperatures = {temperature};
  }
  options.search.beam_size =
      fields.number("beam_size", 1, max_beam_size).value_or(options.search.beam_size);
  options.vad = fields.flag("vad_filter").value_or(options.vad);
  options.vad_threshold =
      fields.number("chunking_strategy[threshold]", 0.0, 1.0).value_or(options.vad_threshold);
  constexpr int most = std::numeric_limits<int>::max();
  if (const auto track = fields.number("track", 0, most)) options.track = track;
  if (const auto channel = fields.number("channel", 0, most)) options.channel = channel;
}

void read_response(const Fields& fields, AudioForm& form) {
  form.response_format = base::lower_case(fields.text("response_format").value_or("json"));
  const std::vector<std::string> served{"json", "verbose_json", "text", "srt", "vtt"};
  if (std::ranges::find(served, form.response_format) == served.end()) {
    throw HttpError(400, "response_format must be json, verbose_json, text, srt or vtt",
                    "response_format");
  }
  form.stream = fields.flag("stream").value_or(false);
  const auto granularities = fields.list("timestamp_granularities");
  form.list_segments = granularities.empty();
  for (const std::string& typed : granularities) {
    const std::string granularity = base::lower_case(typed);
    if (granularity != "word" && granularity != "segment") {
      throw HttpError(400, "a granularity is 'word' or 'segment'", "timestamp_granularities");
    }
    (granularity == "word" ? form.list_words : form.list_segments) = true;
  }
  for (const std::string& extra : fields.list("include")) {
    if (extra != "segments") {
      throw HttpError(400, "only 'segments' can be included; verbose_json has the probabilities",
                      "include");
    }
    form.stream_segments = true;
  }
  form.job.options.word_timestamps =
      form.list_words || form.response_format == "srt" || form.response_format == "vtt";
}

}  // namespace

AudioForm read_audio_form(const ServerOptions& server, HttpConnection& connection,
                          const Request& request, Spool& upload) {
  const Fields fields = read_fields(server, connection, request, upload);
  AudioForm form{
      .job = {.model = clipped(fields.text("model").value_or("")), .options = server.defaults}};
  read_options(fields, form.job.options);
  trim_context(form.job.options.prompt, form.job.options.hotwords, form.job.warnings);
  read_response(fields, form);
  return form;
}

}  // namespace harken::server
