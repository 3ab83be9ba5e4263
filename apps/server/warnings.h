// How warnings reach a client and the log.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harken/transcript.h"

namespace harken::server {

class HttpConnection;

using Warnings = std::vector<std::string>;

// A JSON string in printable ASCII, which is safe in a header and on a terminal.
std::string ascii_json(std::string_view text);
std::string warnings_json(const Warnings& warnings);
// The members of a JSON reply: "warnings", and "incomplete" if it is.
std::string warning_members(const Transcript& summary);

// Harken-Warnings is a JSON list of as many as fit. Neither header is sent with nothing to say.
void add_warning_headers(HttpConnection& connection, const Warnings& warnings, bool incomplete);

// Cuts both to max_setting_bytes, and says so in `warnings`.
void trim_context(std::string& prompt, std::string& hotwords, Warnings& warnings);
// The whole characters at the start of `text` that fit max_setting_bytes.
std::string clipped(std::string_view text);

}  // namespace harken::server
