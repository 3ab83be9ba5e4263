#include "server/captions.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "harken/output.h"
#include "server/assets.h"

namespace harken::server {
namespace {

using namespace std::chrono_literals;

constexpr double seconds_until_fresh_start = 6;
constexpr size_t kept_units = 600;
constexpr size_t chat_box_units = 144;
// VRChat mutes a chat box that is written too often.
constexpr auto chat_box_interval = 1500ms;
constexpr int max_viewers = 64;
constexpr auto time_for_last_words = 1s;
constexpr const char* plain_type = "text/plain; charset=utf-8";

// OSC strings end in one to four zeros, on a multiple of four bytes.
std::string osc_string(std::string text) { return text.append(4 - (text.size() % 4), '\0'); }

}  // namespace

std::string tail_of(const std::string& text, size_t units) {
  size_t begin = text.size();
  for (size_t at = text.size(), used = 0; at-- > 0;) {
    const auto byte = static_cast<unsigned char>(text[at]);
    if (base::continues_character(text[at])) continue;
    used += byte >= 0xf0 ? 2 : 1;
    if (used > units) break;
    begin = at;
  }
  constexpr size_t longest_word = 30;
  if (const size_t space = text.find(' ', begin - 1); begin > 0 && space < begin + longest_word) {
    begin = space;
  }
  std::string tail = text.substr(begin);
  std::ranges::replace_if(tail, [](unsigned char c) { return c < ' '; }, ' ');
  return std::string(trimmed(tail));
}

bool RollingText::add(const LiveEvent& event) {
  const bool final = event.type == LiveEvent::Type::final;
  if (!final && event.type != LiveEvent::Type::partial) return false;
  if (event.start - last_end_ > seconds_until_fresh_start) settled_.clear();
  preview_ = final ? "" : event.text;
  if (final) {
    settled_ += event.text;
    // Cut seldom, since a cut moves every line break on the page.
    if (settled_.size() > 4 * kept_units) settled_ = tail_of(settled_, kept_units);
    last_end_ = event.end;
  }
  return true;
}

ChatBox::ChatBox(const std::string& host, int port)
    : sender_(host, port), thread_([this] { send_changes(); }) {}

ChatBox::~ChatBox() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void ChatBox::add(const LiveEvent& event) {
  const std::lock_guard lock(mutex_);
  due_ = text_.add(event) || due_;
  changed_.notify_one();
}

void ChatBox::send_changes() {
  std::unique_lock lock(mutex_);
  for (auto next = std::chrono::steady_clock::now();;) {
    changed_.wait(lock, [&] { return due_ || closing_; });
    if (!due_) return;
    changed_.wait_until(lock, next, [] { return false; });
    due_ = false;
    // The flags say to send it at once, and without a chime.
    sender_.send(osc_string("/chatbox/input") + osc_string(",sTF") +
                 osc_string(tail_of(text_.settled() + text_.preview(), chat_box_units)));
    next = std::chrono::steady_clock::now() + chat_box_interval;
  }
}

CaptionPage::CaptionPage(const std::string& host, int port, AccessOptions access)
    : access_(std::move(access)),
      listener_(
          {.host = host,
           .port = port,
           .max_connections = max_viewers,
           .serve = [this](Socket& socket) { serve(socket); },
           .refuse =
               [this](Socket& socket) {
                 HttpConnection(socket, shutdown_).respond(429, plain_type, "too many viewers");
               }},
          shutdown_) {}

CaptionPage::~CaptionPage() {
  const std::lock_guard lock(mutex_);
  shutdown_.begin(time_for_last_words);
  changed_.notify_all();
}

void CaptionPage::add(const LiveEvent& event) {
  const std::lock_guard lock(mutex_);
  version_ += text_.add(event) ? 1 : 0;
  changed_.notify_all();
}

void CaptionPage::send_changes(HttpConnection& connection) {
  connection.begin_events();
  for (uint64_t sent = 0;; connection.attend()) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, 2s, [&] { return shutdown_.begun() || version_ != sent; })) {
      continue;
    }
    if (std::exchange(sent, version_) == version_) break;
    const std::string json =
        fmt::format(R"({{"text":{},"preview":{}}})", json_string(text_.settled()),
                    json_string(text_.preview()));
    lock.unlock();
    connection.send_events(event_text(json));
  }
  connection.end_events();
}

void CaptionPage::serve(Socket& socket) {
  HttpConnection connection(socket, shutdown_);
  try {
    while (const auto request = connection.next_request()) {
      check_sender(access_, *request, connection);
      const std::string_view asset = asset_at(request->path, "captions.html");
      if (asset == "events") {
        check_key(access_, *request);
        return send_changes(connection);
      }
      if (!asset.starts_with("captions.") || !is_asset(asset)) throw HttpError(404, "no such page");
      send_asset(connection, asset);
    }
  } catch (const HttpError& error) {
    if (error.status == 401) connection.add_header("WWW-Authenticate", "Bearer");
    connection.respond(error.status, plain_type, error.what());
  } catch (const Stopped&) {
    return;
  }
}

}  // namespace harken::server
