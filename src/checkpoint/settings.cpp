#include "checkpoint/settings.h"

#include "base/files.h"
#include "base/json_limits.h"
#include "checkpoint/foreign.h"

namespace harken::checkpoint {

using nlohmann::json;

Settings::Settings(const std::filesystem::path& path, size_t most_bytes)
    : source_(base::path_text(path)) {
  const base::MappedFile file(path);
  if (file.bytes().size() > most_bytes) {
    bad_model("{} is larger than the limit of {} bytes", source_, most_bytes);
  }
  parse(json_text(file.bytes(), source_));
}

Settings::Settings(std::string_view text, std::string source) : source_(std::move(source)) {
  parse(text);
}

void Settings::parse(std::string_view text) {
  try {
    object_ = json::parse(text);
  } catch (const json::exception& error) {
    bad_model("{} is not a JSON object: {:.200}", source_, error.what());
  }
  if (!object_.is_object()) bad_model("{} is damaged: it is not a JSON object", source_);
}

Settings Settings::section(const char* key) const {
  // Copying a value recurses, so a deep one is refused first.
  const auto shallow = [](const auto& self, const json& value, int depth) -> bool {
    return !value.is_structured() ||
           (depth < base::max_json_depth &&
            std::all_of(
                value.begin(), value.end(),
                [&](const json& item) { return self(self, item, depth + 1); }));
  };
  Settings part("{}", source_);
  const auto found = object_.find(key);
  if (found == object_.end() || found->is_null()) return part;
  if (!found->is_object() || !shallow(shallow, *found, 0)) {
    bad_model("{} is damaged: \"{}\" has the wrong type", source_, key);
  }
  part.object_ = *found;
  return part;
}

bool Settings::numbers_fit(const json& value, int depth) {
  if (value.is_number()) return std::abs(value.get<double>()) <= INT32_MAX;
  if (!value.is_array()) return true;
  return depth < 2 && std::all_of(
                          value.begin(), value.end(),
                          [&](const json& item) { return numbers_fit(item, depth + 1); });
}

}  // namespace harken::checkpoint
