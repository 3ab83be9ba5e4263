// What the fuzz targets share. A target aborts where a promise is broken, and lets any exception
// that the real caller would not expect escape.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "harken/error.h"

namespace harken::fuzz {

// Each target defines this.
void run(std::string_view input);

void require(bool holds, const char* promise);

// Takes the input up to the next `separator`, or all that is left.
std::string_view take_part(std::string_view& input, char separator = '\0');

// This process's own folder, which is also its temporary folder and its cache.
const std::filesystem::path& scratch();

// Writes a file there, or removes it if `bytes` is empty.
std::filesystem::path save(const std::string& name, std::string_view bytes);

// The same, but "ZERO" and a count in three bytes stand for so many zeros: a whole model in a few
// kilobytes.
std::filesystem::path save_expanded(const std::string& name, std::string_view bytes);

// Runs `work`, which may refuse with an Error of this code in one line.
template <class Work>
void may_refuse(ErrorCode code, Work work) {
  try {
    work();
  } catch (const Error& error) {
    require(error.code() == code, "a refusal has the right code");
    require(std::string_view(error.what()).find('\n') == std::string_view::npos,
            "a refusal is one line");
  }
}

}  // namespace harken::fuzz
