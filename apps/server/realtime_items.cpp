#include "server/realtime_items.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace harken::server {
namespace {

using Type = LiveEvent::Type;

constexpr const char* transcription_event = "conversation.item.input_audio_transcription.";

}  // namespace

RealtimeItems::RealtimeItems(std::function<void(const std::string&)> transmit)
    : transmit_(std::move(transmit)), id_(fmt::format("{:08x}", std::random_device()())) {}

RealtimeItems::Item& RealtimeItems::oldest() {
  if (items_.empty()) items_.push_back({.id = new_id("item"), .start = last_end_});
  return items_.front();
}

void RealtimeItems::add(const LiveEvent& event, bool turns) {
  if (event.type == Type::speech_started && turns) {
    items_.push_back({.id = new_id("item"), .start = event.start});
    send("input_audio_buffer.speech_started",
         {{"item_id", items_.back().id}, {"audio_start_ms", std::lround(event.start * 1000)}});
  } else if (event.type == Type::speech_stopped && turns) {
    send("input_audio_buffer.speech_stopped",
         {{"item_id", items_.back().id}, {"audio_end_ms", std::lround(event.end * 1000)}});
    announce(items_.back(), event.end);
  } else if (event.type == Type::final) {
    Item& item = oldest();
    item.text += item.text.empty() ? trimmed(event.text) : event.text;
    for (const std::string& warning : event.warnings) {
      if (std::ranges::count(item.warnings, warning) == 0) item.warnings.push_back(warning);
    }
    if (turns) send_delta(item);
  } else if (event.type == Type::partial) {
    send("harken.preview", {{"item_id", oldest().id}, {"text", event.text}});
  } else if (event.type == Type::turn_ended && turns) {
    complete();
  } else if (event.type == Type::flushed && !commits_.empty()) {
    answer_commit(turns, event.start < event.end);
  }
}

// A commit is answered by exactly one item: the turn that it cut short, or one of its own.
void RealtimeItems::answer_commit(bool turns, bool cut_a_turn) {
  const double end = commits_.front();
  commits_.pop_front();
  if (turns && cut_a_turn) return;
  if (turns) items_.push_front({.id = new_id("item"), .start = end});
  announce(oldest(), end);
  complete();
}

bool RealtimeItems::owed() const {
  return !commits_.empty() || (!items_.empty() && items_.front().committed);
}

void RealtimeItems::fail(const Json& error) {
  for (Item& item : items_) {
    send_delta(item);
    send_about(item, "failed", {{"error", error}, {"warnings", item.warnings}});
  }
}

void RealtimeItems::announce(Item& item, double end) {
  item.committed = true;
  item.end = last_end_ = end;
  send("input_audio_buffer.committed", {{"item_id", item.id}, {"previous_item_id", previous_}});
  previous_ = item.id;
}

void RealtimeItems::send_delta(Item& item) {
  if (item.sent == item.text.size()) return;
  send_about(item, "delta", {{"delta", item.text.substr(item.sent)}});
  item.sent = item.text.size();
}

void RealtimeItems::complete() {
  Item& item = items_.front();
  send_delta(item);
  send_about(item, "completed",
             {{"transcript", item.text},
              {"usage", {{"type", "duration"}, {"seconds", item.end - item.start}}},
              {"warnings", item.warnings}});
  items_.pop_front();
}

void RealtimeItems::send_about(const Item& item, const char* what, Json event) {
  event["item_id"] = item.id;
  event["content_index"] = 0;
  send(std::string(transcription_event) + what, std::move(event));
}

void RealtimeItems::send(const std::string& type, Json event) {
  event["type"] = type;
  event["event_id"] = new_id("event");
  transmit_(dump(event));
}

std::string RealtimeItems::new_id(const char* kind) {
  return fmt::format("{}_{}{:06}", kind, id_, ++ids_);
}

}  // namespace harken::server
