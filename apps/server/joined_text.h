#pragma once

#include <string>
#include <string_view>

#include "harken/output.h"
#include "server/net/http.h"

namespace harken::server {

// The text of a whole transcript, without white space at its ends, gathered in little memory.
class JoinedText {
 public:
  // If `escaped`, the bytes are what goes between the quotes of a JSON string.
  explicit JoinedText(bool escaped) : escaped_(escaped) {}

  // Gives what the text has grown by.
  std::string add(std::string_view segment) {
    const std::string_view bare = trimmed(segment);
    if (bare.empty()) {
      space_ += segment;
      return {};
    }
    const size_t begin = bare.data() - segment.data();
    std::string grown = started_ ? space_.append(segment.substr(0, begin)) : "";
    grown += bare;
    space_ = segment.substr(begin + bare.size());
    started_ = true;
    const std::string quoted = escaped_ ? json_string(grown) : '"' + grown + '"';
    bytes.append(std::string_view(quoted).substr(1, quoted.size() - 2));
    return grown;
  }

  Spool bytes;

 private:
  bool escaped_;
  bool started_ = false;
  std::string space_;  // Held back until more text follows.
};

}  // namespace harken::server
