// A model's configuration: a JSON object in a file. Failures throw ErrorCode::bad_model.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "checkpoint/bad_model.h"
#include "checkpoint/limits.h"

namespace harken::checkpoint {

class Settings {
 public:
  explicit Settings(const std::filesystem::path& path,
                    size_t most_bytes = model_limits::header_bytes);
  Settings(std::string_view text, std::string source);

  template <class Value>
  [[nodiscard]] std::optional<Value> find(const char* key) const {
    const auto found = object_.find(key);
    if (found == object_.end() || found->is_null()) return std::nullopt;
    try {
      if (numbers_fit(*found)) return found->get<Value>();
    } catch (const nlohmann::json::exception&) {
      bad_model("{} is damaged: \"{}\" has the wrong type", source_, key);
    }
    bad_model("{} is damaged: \"{}\" is out of range", source_, key);
  }

  // An object within it, which is empty where there is none.
  [[nodiscard]] Settings section(const char* key) const;

 private:
  void parse(std::string_view text);
  // Whether each number fits an int. No setting has lists nested more than two deep.
  static bool numbers_fit(const nlohmann::json& value, int depth = 0);

  std::string source_;
  nlohmann::json object_;
};

}  // namespace harken::checkpoint
