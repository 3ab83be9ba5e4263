#include "live_captions.h"

#include <fmt/core.h>

#include "terminal.h"

namespace harken::cli {

void add_caption_flags(Flags& flags, CaptionSettings& settings) {
  flags.value("--captions", "[HOST:]PORT", "Also serve a transparent page for OBS",
              [&](const std::string& typed) { settings.endpoint = parse_endpoint(typed, 0); });
  add_access_flags(flags, settings.access);
}

LiveCaptions::LiveCaptions(const CaptionSettings& settings) {
  if (!settings.endpoint) return;
  const auto& [host, port] = *settings.endpoint;
  demand_key(settings.access, host);
  server::AccessOptions access = settings.access.options;
  access.hosts.push_back(host);
  page_.emplace(host, port, access);
  note(fmt::format("Captions for OBS on http://{}{}", address_text(host, page_->port()),
                   access.api_key.empty() ? "" : "/#key=KEY"));
}

void LiveCaptions::add(const LiveEvent& event) {
  const bool is_text =
      event.type == LiveEvent::Type::final || event.type == LiveEvent::Type::partial;
  if (page_ && is_text) page_->add(event);
}

}  // namespace harken::cli
