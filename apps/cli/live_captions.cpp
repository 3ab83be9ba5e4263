#include "live_captions.h"

#include <fmt/core.h>

#include "terminal.h"

namespace harken::cli {

void add_caption_flags(Flags& flags, CaptionSettings& settings) {
  flags.value("--captions", "[HOST:]PORT", "Also serve a transparent page for OBS",
              [&](const std::string& typed) { settings.endpoint = parse_endpoint(typed, 0); });
}

LiveCaptions::LiveCaptions(const CaptionSettings& settings) {
  if (!settings.endpoint) return;
  const auto& [host, port] = *settings.endpoint;
  page_.emplace(host, port, server::AccessOptions{.hosts = {host}});
  note(fmt::format("Captions for OBS on http://{}:{}", host, page_->port()));
}

void LiveCaptions::add(const LiveEvent& event) {
  const bool is_text =
      event.type == LiveEvent::Type::final || event.type == LiveEvent::Type::partial;
  if (page_ && is_text) page_->add(event);
}

}  // namespace harken::cli
