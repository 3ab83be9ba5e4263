#include "hub/hub_client.h"

#include <charconv>
#include <thread>

#include "base/digest.h"
#include "base/host.h"
#include "base/text.h"
#include "checkpoint/bad_model.h"
#include "checkpoint/foreign.h"
#include "hub/hub_cache.h"

namespace harken::hub {
namespace {

using namespace std::chrono_literals;

constexpr int max_redirects = 10;
constexpr int max_failures = 4;  // In a row, with no new byte between them.
// The hub counts requests over five minutes, and asks for the rest of them.
constexpr uint64_t longest_wait_seconds = 310;

std::string variable(const char* name) {
  return std::string(base::without_margins(base::environment(name)));
}

// The number that follows `label` in `text`.
std::optional<uint64_t> number_in(std::string_view text, std::string_view label = "") {
  const size_t at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + label.size());
  uint64_t value = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  return parsed.ec == std::errc() ? std::optional(value) : std::nullopt;
}

std::string read_endpoint(const char* name, Host host) {
  std::string endpoint = variable(name);
  while (endpoint.ends_with('/')) endpoint.pop_back();
  if (endpoint.empty())
    return host == Host::modelscope ? "https://modelscope.cn" : "https://huggingface.co";
  if (!endpoint.starts_with("https://") && !endpoint.starts_with("http://")) {
    throw Error(ErrorCode::network, fmt::format("{} must begin with https:// or http://", name));
  }
  return endpoint;
}

// Whether those on the network between here and there can read what is sent.
bool is_overheard(const std::string& endpoint) {
  constexpr std::string_view plain = "http://";
  if (!endpoint.starts_with(plain)) return false;
  std::string host = base::lower_case(endpoint.substr(plain.size()));
  host.resize(std::min(host.size(), host.find('/')));
  if (host.find('@') != std::string::npos) return true;
  if (!host.ends_with(']')) host.resize(std::min(host.size(), host.rfind(':')));
  return host != "localhost" && host != "127.0.0.1" && host != "[::1]";
}

std::string read_token(const std::string& endpoint) {
  if (hub_switch("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return {};
  std::string token = variable("HF_TOKEN");
  if (token.empty()) token = variable("HUGGING_FACE_HUB_TOKEN");
  // The saved one is from a login to the hub itself, and nobody chose to send it in the clear.
  if (token.empty() && !is_overheard(endpoint)) {
    std::filesystem::path saved = base::text_path(variable("HF_TOKEN_PATH"));
    if (saved.empty()) saved = hub_home() / "token";
    if (std::error_code ignored; std::filesystem::is_regular_file(saved, ignored)) {
      const std::string text =
          checkpoint::saved_text(base::MappedFile(saved).bytes(), base::path_text(saved));
      token = base::without_margins(text);
    }
  }
  if (std::ranges::any_of(token, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
    throw Error(ErrorCode::network,
                "the Hugging Face token holds a space or a control character; check HF_TOKEN");
  }
  return token;
}

// "scheme://host:port/"
std::string origin_of(const std::string& url) {
  const size_t host = url.find("://");
  return host == std::string::npos ? "" : url.substr(0, url.find('/', host + 3)) + '/';
}

bool is_redirect(const HttpReply& reply) {
  return reply.status / 100 == 3 && !reply.redirect.empty();
}

std::string digest_in(const HttpReply& reply) {
  std::string tag =
      reply.header(reply.headers.contains("x-linked-etag") ? "x-linked-etag" : "etag");
  if (tag.starts_with("W/")) tag.erase(0, 2);
  std::erase(tag, '"');
  return tag;
}

// Seconds. The RateLimit header comes with every reply, and is the reason only when none remain.
std::optional<uint64_t> wait_asked(const HttpReply& reply) {
  if (const auto asked = number_in(reply.header("retry-after"))) return asked;
  const std::string limit = reply.header("ratelimit");
  return reply.status == 429 && number_in(limit, "r=") == 0 ? number_in(limit, "t=") : std::nullopt;
}

// The hub's own words, fit to print.
std::string explanation(const HttpReply& reply) {
  std::string text = reply.header("x-error-message");
  std::erase_if(text, [](unsigned char c) { return c < ' ' || c > '~'; });
  return fmt::format("HTTP {}{}{:.200}", reply.status, text.empty() ? "" : ": ", text);
}

}  // namespace

bool hub_switch(const char* name) {
  const std::string value = base::folded(variable(name));
  return value == "1" || value == "true" || value == "yes" || value == "on";
}

HubClient::HubClient(std::string repository, std::function<void()> on_tick, Host host)
    : repository_(std::move(repository)),
      on_tick_(std::move(on_tick)),
      host_(host),
      endpoint_(read_endpoint(endpoint_variable(), host)),
      token_(host == Host::hugging_face ? read_token(endpoint_) : "") {}

const char* HubClient::endpoint_variable() const {
  return host_ == Host::modelscope ? "MODELSCOPE_ENDPOINT" : "HF_ENDPOINT";
}

std::optional<RemoteFile> HubClient::find(const std::string& revision, const std::string& name) {
  for (int failures = 1;; ++failures) {
    const HttpReply reply = follow(request_for(revision, name));
    if (reply.status == 404) return std::nullopt;
    // An expired token is refused even for a public model.
    if (reply.status == 401 && at_hub_ && !token_.empty()) {
      token_.clear();
      token_rejected_ = true;
      continue;
    }
    if (!reply.failure.empty() || (reply.status != 200 && !is_redirect(reply))) {
      wait_or_fail(reply, failures);
      continue;
    }
    auto size = number_in(reply.header("x-linked-size"));
    if (!size && reply.status == 200) size = number_in(reply.header("content-length"));
    RemoteFile file{name, reply.header("x-repo-commit"), digest_in(reply), size.value_or(0)};
    if (!size || !base::is_digest(file.commit) || !base::is_digest(file.hash)) {
      fail(
          "the reply gives no commit, checksum or size, so it is not a model hub's; check "
          "HF_ENDPOINT and the proxy");
    }
    return file;
  }
}

void HubClient::fetch(const RemoteFile& file, base::File& partial) {
  uint64_t furthest = partial.size();
  for (int failures = 0; partial.size() < file.size;) {
    uint64_t offset = partial.size();
    HttpRequest request = request_for(file.commit, file.name);
    if (offset > 0) request.headers.push_back(fmt::format("Range: bytes={}-", offset));
    bool first = true;
    request.on_body = [&](const HttpReply& reply, std::span<const std::byte> bytes) {
      if (std::exchange(first, false)) {
        // A server may ignore the range and send the whole file.
        const auto from =
            reply.status == 206 ? number_in(reply.header("content-range"), "bytes ") : 0;
        if (!from || *from > offset) fail("the server sent the wrong part of " + file.name);
        partial.resize(offset = *from);
      }
      if (bytes.size() > file.size - offset) fail(file.name + " is longer than the hub said");
      partial.write_at(offset, bytes);
      offset += bytes.size();
    };
    HttpReply reply = follow(std::move(request));
    if (offset == file.size) return;
    if (reply.failure.empty() && reply.status / 100 == 2) {
      reply = {.failure = file.name + " ended early", .transient = true};
    }
    if (offset > furthest) failures = 0;
    furthest = std::max(furthest, offset);
    wait_or_fail(reply, ++failures);
  }
}

void HubClient::pause(std::chrono::milliseconds time) const {
  for (constexpr auto slice = 50ms; time > 0ms; time -= slice) {
    on_tick_();
    std::this_thread::sleep_for(slice);
  }
}

HttpRequest HubClient::request_for(const std::string& revision, const std::string& name) const {
  HttpRequest request{
      .url = fmt::format("{}/{}/resolve/{}/{}", endpoint_, repository_, revision, name),
      .headers = {"Accept-Encoding: identity"},
      .on_tick = on_tick_};
  if (const auto seconds = number_in(variable("HF_HUB_DOWNLOAD_TIMEOUT"))) {
    request.patience = std::chrono::seconds(std::clamp<uint64_t>(*seconds, 1, 86400));
  }
  return request;
}

// The token goes along only until a redirect leaves the hub. A HEAD stops at the reply that
// describes the file, which comes before the redirect to storage.
HttpReply HubClient::follow(HttpRequest request) {
  at_hub_ = true;
  for (int hops = 0; hops <= max_redirects; ++hops) {
    at_hub_ = at_hub_ && origin_of(request.url) == origin_of(endpoint_);
    HttpRequest hop = request;
    if (at_hub_ && !token_.empty()) hop.headers.push_back("Authorization: Bearer " + token_);
    HttpReply reply = http_.send(hop);
    answered_ = answered_ || reply.status != 0;
    const bool described = !request.on_body && reply.headers.contains("x-linked-size");
    if (!is_redirect(reply) || described) return reply;
    request.url = reply.redirect;
  }
  fail(fmt::format("it redirects without end; check {} and the proxy", endpoint_variable()));
}

void HubClient::wait_or_fail(const HttpReply& reply, int failures) const {
  const bool busy = reply.status == 408 || reply.status == 429 || reply.status / 100 == 5;
  const auto asked = wait_asked(reply);
  // A name that was never found means a machine that is offline, which should hear so at once.
  const bool dropped = reply.transient || reply.unconnected || (reply.unresolved && answered_);
  if (!(busy || dropped) || failures >= max_failures || asked > longest_wait_seconds) {
    refuse(reply);
  }
  pause(asked ? std::chrono::seconds(*asked) : 250ms * (1 << failures));
}

void HubClient::refuse(const HttpReply& reply) const {
  if (!at_hub_ && reply.status / 100 == 4 && reply.status != 429) {
    fail(
        fmt::format("the storage that it redirects to answered HTTP {}; try again, or check that "
                    "the proxy or firewall allows it",
                    reply.status));
  }
  const bool takes_token = host_ == Host::hugging_face;
  if (takes_token && (reply.status == 401 || reply.status == 403)) {
    checkpoint::bad_model(
        "the hub refuses {} ({}): it does not exist, or is private or gated; check the id "
        "and {}",
        repository_, explanation(reply),
        token_.empty() && !token_rejected_ ? "set HF_TOKEN" : "your HF_TOKEN");
  }
  if (reply.status == 429) {
    const auto asked = wait_asked(reply);
    fail(fmt::format("too many requests (HTTP 429); try again {}{}",
                     asked > 0 ? fmt::format("in {} s", *asked) : "later",
                     takes_token && token_.empty() ? ", or set HF_TOKEN" : ""));
  }
  if (reply.status >= 300 || reply.failure.empty()) {
    fail(fmt::format("the server answered {}; try again later", explanation(reply)));
  }
  fail(reply.failure + (reply.transient ? "; run again to resume"
                                        : std::string("; check the network, the proxy and ") +
                                              endpoint_variable()));
}

void HubClient::fail(const std::string& why) const {
  // An endpoint may hold a password.
  const size_t at = origin_of(endpoint_).rfind('@');
  throw Error(ErrorCode::network,
              fmt::format("cannot download {} from {}: {}", repository_,
                          endpoint_.substr(at == std::string::npos ? 0 : at + 1), why));
}

}  // namespace harken::hub
