// The server's fixed limits. Those that a user can change are in ServerOptions.
#pragma once

#include <chrono>
#include <cstddef>

namespace harken::server {

inline constexpr size_t max_header_bytes = 32 << 10;
inline constexpr int max_form_parts = 2000;
inline constexpr size_t max_form_text_bytes = 1'000'000;  // All fields but the file, together.
// Known speakers' samples in one request, in base64, and the requests that may hold any at once.
inline constexpr size_t max_reference_bytes = 12'000'000;
inline constexpr int max_requests_with_references = 16;
inline constexpr size_t max_message_bytes = 24'000'000;  // OpenAI allows 15 MiB, in base64.
inline constexpr size_t max_message_values = 100'000;
// Of a prompt, of hotwords or of a name. It is many times what a model reads.
inline constexpr size_t max_setting_bytes = 16 << 10;

// Only these take memory in proportion to their size, so the rest wait on disk for their turn.
inline constexpr int max_formattings = 1;  // Small transcripts, and as many others.
inline constexpr size_t small_transcript_bytes = 4'000'000;
inline constexpr int max_parsings = 2;  // Messages that are not small.
inline constexpr size_t small_message_bytes = 16 << 10;
// Of each of the rota's three kinds. A device with a large batch has more.
inline constexpr int least_places = 16;
inline constexpr int max_large_indexes = 4;
inline constexpr int max_decodings = 2;  // For the web page's sound and waveforms.

// For a whole request head, and so also how long an idle connection is kept.
inline constexpr auto header_timeout = std::chrono::seconds(30);
inline constexpr auto idle_session_timeout = std::chrono::minutes(30);

}  // namespace harken::server
