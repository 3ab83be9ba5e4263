#include "server/form_fields.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "server/limits.h"
#include "server/net/multipart.h"
#include "server/set_option.h"

namespace harken::server {
namespace {

constexpr size_t most_names_listed = 10;
constexpr size_t longest_name_listed = 60;

void warn_of_rest(FormFields& fields, Warnings& warnings) {
  std::string names;
  for (size_t count = 0; !fields.empty() && count <= most_names_listed;) {
    const std::string name = fields.begin()->first;
    if (take_all(fields, name).empty()) continue;
    names += count == 0 ? "" : ", ";
    names += ++count > most_names_listed
                 ? "and more"
                 : name.substr(0, base::character_start(name, longest_name_listed));
  }
  if (!names.empty())
    warnings.push_back("this route does not take these fields, which are ignored: " + names);
}

}  // namespace

FormFields read_form(const ServerOptions& server, HttpConnection& connection,
                     const Request& request, Spool& upload,
                     const std::function<void()>& make_room) {
  FormFields fields;
  std::string* field = nullptr;  // Null while the file is arriving.
  size_t text_bytes = 0;
  int files = 0;
  const auto count_text = [&](size_t bytes) {
    text_bytes += bytes;
    if (text_bytes > max_form_text_bytes) throw HttpError(413, "the form's fields are too long");
  };
  bool is_reference = false;
  size_t reference_bytes = 0;
  const auto count_reference = [&](size_t bytes) {
    reference_bytes += bytes;
    if (reference_bytes > max_reference_bytes) {
      throw HttpError(
          413, fmt::format("the speakers' samples are over {} bytes together", max_reference_bytes),
          references_field);
    }
    if (reference_bytes > max_form_text_bytes) make_room();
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
                                is_reference = make_room && name.starts_with(references_field);
                                field = name == "file" ? nullptr : add(name);
                                if (field == nullptr && ++files > 1) {
                                  throw HttpError(400, "a request takes one file", "file");
                                }
                              },
                          .append =
                              [&](std::string_view bytes) {
                                if (field == nullptr) return upload.append(bytes);
                                is_reference ? count_reference(bytes.size())
                                             : count_text(bytes.size());
                                field->append(bytes);
                              }});
  connection.read_body(server.max_upload_bytes,
                       [&](std::string_view bytes) { reader.feed(bytes); });
  reader.finish();
  if (files == 0) throw HttpError(400, "the form has no 'file'", "file");
  return fields;
}

std::vector<std::string> take_all(FormFields& fields, const std::string& name) {
  std::vector<std::string> values;
  for (auto [field, end] = fields.equal_range(name); field != end; ++field) {
    if (const auto bare = base::without_margins(field->second); !bare.empty()) {
      values.emplace_back(bare);
    }
  }
  fields.erase(name);
  return values;
}

std::string take_last(FormFields& fields, const std::string& name) {
  const auto values = take_all(fields, name);
  return values.empty() ? "" : values.back();
}

void take_option(FormFields& fields, const std::string& name, const options::Option& option) {
  std::string typed;
  for (const std::string& value : take_all(fields, name)) {
    if (option.most_items == 0) typed.clear();
    // OpenAI's temperature is one number, so "0,1" is no list here either.
    if (name == "temperature" && value == "0,1") {
      throw HttpError(400, name + ": write decimals with a point", name);
    }
    typed += typed.empty() ? value : ", " + value;
  }
  if (!typed.empty()) set_option(option, typed, name);
}

void take_options(FormFields& fields, TranscribeOptions& options) {
  const options::Table rows = options::table(options);
  set_languages(find(rows, "language"), take_all(fields, "languages"));
  take_option(fields, "vad_filter", find(rows, "vad"));
  take_option(fields, "chunking_strategy[threshold]", find(rows, "vad_threshold"));
  for (const options::Option& option : rows) {
    if (!option.for_programs) take_option(fields, std::string(option.name), option);
  }
  add_hotwords(options.hotwords, take_all(fields, "keywords"));
}

std::string take_response_format(FormFields& fields, const std::vector<std::string>& served) {
  std::string format = base::lower_case(take_last(fields, "response_format"));
  if (format.empty()) return served.front();
  if (std::ranges::find(served, format) != served.end()) return format;
  throw HttpError(400, fmt::format("response_format must be one of {}", fmt::join(served, ", ")),
                  "response_format");
}

void finish_job(FormFields& fields, UploadJob& job) {
  job.model = clipped(take_last(fields, "model"));
  trim_context(job.options.prompt, job.options.hotwords, job.warnings);
  warn_of_rest(fields, job.warnings);
}

}  // namespace harken::server
