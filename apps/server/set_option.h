#pragma once

#include "harken/option_table.h"
#include "server/net/http.h"

namespace harken::server {

// A bad value is a 400 that names `param`, the client's word for the option.
inline void set_option(const options::Option& option, const std::string& typed,
                       const std::string& param) {
  try {
    options::set(option, typed);
  } catch (const Error& error) {
    throw HttpError(400, param + ": " + error.what(), param);
  }
}

// OpenAI's `languages`. An empty list leaves the option as it is.
inline void set_languages(const options::Option& language, const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += list.empty() ? name : "," + name;
  if (!list.empty()) set_option(language, list, "languages");
}

inline void add_hotwords(std::string& hotwords, const std::vector<std::string>& words) {
  for (const std::string& word : words) hotwords += hotwords.empty() ? word : ", " + word;
}

}  // namespace harken::server
