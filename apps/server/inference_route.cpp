// POST /inference, with the fields and the replies of whisper.cpp's server.
#include <algorithm>
#include <cmath>

#include "harken/languages.h"
#include "server/audio_form.h"
#include "server/json.h"
#include "server/whisper_cpp/layouts.h"

namespace harken::server {
namespace {

using whisper_cpp::Layout;
using whisper_cpp::Passage;

constexpr double least_listed_probability = 0.001;

struct InferenceForm {
  whisper_cpp::Settings settings;
  UploadJob job;
  std::string format;
  bool time_tokens = true;
};

void take_parameters(FormFields& fields, const whisper_cpp::Parameters& rows, Warnings& warnings) {
  for (const whisper_cpp::Parameter& parameter : rows) {
    std::string name(parameter.name);
    std::ranges::replace(name, '-', '_');
    const std::string value = take_last(fields, name);
    try {
      if (!value.empty()) apply(parameter, name, value, warnings);
    } catch (const Error& error) {
      throw HttpError(400, error.what(), name);
    }
  }
}

InferenceForm parse_form(FormFields fields, const TranscribeOptions& defaults) {
  InferenceForm form{.settings = {.options = defaults}};
  whisper_cpp::Settings& settings = form.settings;
  form.format = take_response_format(fields, {"json", "verbose_json", "text", "srt", "vtt"});
  const bool verbose = form.format == "verbose_json";
  bool guesses = true;
  take_parameters(fields, parameters(settings), form.job.warnings);
  take_parameters(fields,
                  {{.name = "token-timestamps", .set = whisper_cpp::into(form.time_tokens)},
                   {.name = "no-language-probabilities", .set = whisper_cpp::into(guesses, false)},
                   {.name = "suppress-non-speech"},
                   {.name = "no-context"}},
                  form.job.warnings);
  take_options(fields, settings.options);
  if (settings.split_on_word && settings.max_length == 0)
    settings.max_length = whisper_cpp::usual_max_length;
  settings.finish(verbose, form.job.warnings);

  form.job.options = settings.options;
  form.job.detects = settings.detect_only || (verbose && guesses);
  form.job.transcribes = !settings.detect_only;
  finish_job(fields, form.job);
  return form;
}

class InferenceReply final : public JobClient {
 public:
  InferenceReply(HttpConnection& connection, const InferenceForm& form)
      : connection_(connection),
        form_(form),
        is_json_(form.format.ends_with("json")),
        layout_(form.format == "srt"   ? Layout::srt
                : form.format == "vtt" ? Layout::vtt
                                       : Layout::reply) {
    body_.append(is_json_ ? R"({"text":")" : opening(layout_, form.settings));
  }

  void attend() override { connection_.attend(); }

  void detected(const LanguageGuesses& guesses) override { guesses_ = guesses; }

  void add(const Segment& segment) override {
    for (const Passage& passage : passages_of(segment, form_.settings)) {
      const std::string text = entry(layout_, form_.settings, passage, count_);
      const std::string quoted = dump(text);
      body_.append(is_json_ ? quoted.substr(1, quoted.size() - 2) : text);
      if (form_.format == "verbose_json") {
        segments_.append((count_ > 0 ? "," : "") + dump(segment_of(passage, segment)));
      }
      ++count_;
    }
  }

  void finish(const Transcript& summary) {
    add_warning_headers(connection_, summary.warnings, summary.incomplete);
    if (is_json_) {
      body_.append("\"," + warning_members(summary));
      if (form_.format == "verbose_json") {
        const std::string members = dump(description(summary));
        body_.append("," + members.substr(1, members.size() - 2) + R"(,"segments":[)");
        body_.append(segments_);
        body_.append("]");
      }
      body_.append("}");
    }
    connection_.respond(200, content_type(), body_);
  }

 private:
  [[nodiscard]] const char* content_type() const {
    if (is_json_) return "application/json";
    if (layout_ == Layout::srt) return "application/x-subrip";
    return layout_ == Layout::vtt ? "text/vtt; charset=utf-8" : "text/plain; charset=utf-8";
  }

  // Its "words" are tokens.
  [[nodiscard]] Json segment_of(const Passage& passage, const Segment& whole) const {
    const auto set_times = [](Json& object, int64_t start, int64_t end) {
      object["start"] = static_cast<double>(start) / 1000;
      object["end"] = static_cast<double>(end) / 1000;
    };
    Json segment{{"id", count_},
                 {"text", passage.text},
                 {"tokens", Json::array()},
                 {"words", Json::array()},
                 {"temperature", whole.temperature},
                 {"avg_logprob", whole.avg_logprob},
                 {"no_speech_prob", whole.no_speech_prob}};
    if (form_.settings.timestamps) set_times(segment, passage.start, passage.end);
    if (!passage.speaker.empty()) segment["speaker"] = passage.speaker;
    for (const whisper_cpp::Piece& piece : passage.pieces) {
      for (const int id : piece.ids) segment["tokens"].push_back(id);
      Json word{{"word", piece.text}, {"probability", piece.probability}};
      if (form_.settings.timestamps && form_.time_tokens) {
        set_times(word, piece.start, piece.end);
        word["t_dtw"] = -1;
      }
      segment["words"].push_back(std::move(word));
    }
    return segment;
  }

  [[nodiscard]] Json description(const Transcript& summary) const {
    const TranscribeOptions& options = form_.job.options;
    std::string language = summary.language.empty() ? options.language : summary.language;
    if (language.empty() && !guesses_.empty()) language = guesses_.front().first;
    Json about{{"task", options.task == Task::translate ? "translate" : "transcribe"},
               {"language", language_name(language)},
               {"duration", std::round(1000 * summary.duration) / 1000}};
    if (guesses_.empty()) return about;
    about["detected_language"] = language_name(guesses_.front().first);
    about["detected_language_probability"] = guesses_.front().second;
    for (const auto& [code, probability] : guesses_) {
      if (probability > least_listed_probability)
        about["language_probabilities"][code] = probability;
    }
    return about;
  }

  HttpConnection& connection_;
  const InferenceForm& form_;
  bool is_json_;
  Layout layout_;
  size_t count_ = 0;
  LanguageGuesses guesses_;
  Spool segments_, body_;
};

}  // namespace

void serve_inference(Service& service, HttpConnection& connection, const Request& request) {
  const Gate::Pass place = join_queue(service);
  Spool upload;
  const InferenceForm form =
      parse_form(read_form(service.options, connection, request, upload), service.options.defaults);
  InferenceReply reply(connection, form);
  reply.finish(run_job(service, connection.socket(), upload, form.job, reply));
}

void refuse_load(Service&, HttpConnection&, const Request&) {
  throw HttpError(400,
                  "/load is not supported: a client cannot make the server open a file. Start it "
                  "with -m for each model, and choose one with the field 'model'");
}

}  // namespace harken::server
