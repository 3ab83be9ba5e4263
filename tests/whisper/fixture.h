#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <string>

#include "base/files.h"
#include "harken/error.h"
#include "models/whisper/files/checkpoint.h"
#include "whisper/open.h"

namespace harken::whisper {

// Succeeds when `work` throws an Error with this code and a one-line message that holds `words`.
template <class Work>
testing::AssertionResult refuses(Work work, std::string_view words,
                                 ErrorCode code = ErrorCode::bad_model) {
  try {
    work();
  } catch (const Error& error) {
    const std::string message = error.what();
    const bool right = error.code() == code && message.find(words) != std::string::npos &&
                       message.find('\n') == std::string::npos;
    return testing::AssertionResult(right) << message;
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

inline testing::AssertionResult unopenable(const std::filesystem::path& path,
                                           std::string_view words) {
  return refuses([&] { open_checkpoint(base::path_text(path)); }, words);
}

template <class Value>
std::string raw(const Value& value) {
  return std::string(base::as_text(std::as_bytes(std::span(&value, 1))));
}

inline std::vector<float> row_of(const kernels::HostMatrix& matrix, int64_t row) {
  std::vector<float> values(matrix.columns);
  matrix.decode_row(row, values);
  return values;
}

// A test with a folder of its own.
class InFolder : public testing::Test {
 protected:
  InFolder() { std::filesystem::create_directories(folder); }
  ~InFolder() override {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  std::filesystem::path save(const std::string& name, std::string_view bytes) {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }
  [[nodiscard]] std::string load(const std::string& name) const {
    return std::string(base::as_text(base::MappedFile(folder / name).bytes()));
  }

  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() /
      base::text_path("harken модель " + std::to_string(std::random_device()()));
};

}  // namespace harken::whisper
