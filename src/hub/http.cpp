#include "hub/http.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <array>
#include <exception>
#include <memory>

#include "base/host.h"
#include "base/text.h"
#include "harken/error.h"

namespace harken::hub {
namespace {

using Clock = std::chrono::steady_clock;

class Curl {
  base::SharedLibrary library_{"libcurl.so.4",  "libcurl-gnutls.so.4", "libcurl.4.dylib",
                               "libcurl-4.dll", "libcurl-x64.dll",     "libcurl.dll"};

  template <class Function>
  Function* find(const char* name) const {
    void* symbol = library_ ? library_.symbol(name) : nullptr;
    if (symbol == nullptr) {
      throw Error(ErrorCode::network,
                  "downloading a model needs libcurl; install it, or give a model file or folder");
    }
    return reinterpret_cast<Function*>(symbol);
  }

 public:
  Curl() { find<decltype(curl_global_init)>("curl_global_init")(CURL_GLOBAL_DEFAULT); }

  decltype(&curl_easy_init) easy_init = find<decltype(curl_easy_init)>("curl_easy_init");
  decltype(&curl_easy_cleanup) easy_cleanup =
      find<decltype(curl_easy_cleanup)>("curl_easy_cleanup");
  decltype(&curl_easy_reset) easy_reset = find<decltype(curl_easy_reset)>("curl_easy_reset");
  decltype(&curl_easy_setopt) easy_setopt = find<decltype(curl_easy_setopt)>("curl_easy_setopt");
  decltype(&curl_easy_perform) easy_perform =
      find<decltype(curl_easy_perform)>("curl_easy_perform");
  decltype(&curl_easy_getinfo) easy_getinfo =
      find<decltype(curl_easy_getinfo)>("curl_easy_getinfo");
  decltype(&curl_easy_strerror) easy_strerror =
      find<decltype(curl_easy_strerror)>("curl_easy_strerror");
  decltype(&curl_slist_append) slist_append =
      find<decltype(curl_slist_append)>("curl_slist_append");
  decltype(&curl_slist_free_all) slist_free_all =
      find<decltype(curl_slist_free_all)>("curl_slist_free_all");
};

const Curl& curl() {
  static const Curl loaded;
  return loaded;
}

// The state behind libcurl's callbacks, which must not throw.
struct Exchange {
  CURL* handle = nullptr;
  const HttpRequest* request = nullptr;
  HttpReply reply;
  std::exception_ptr thrown;
  Clock::time_point heard = Clock::now();
  size_t unwanted_bytes = 0;

  template <class Work>
  bool guard(Work work) noexcept {
    try {
      work();
      return true;
    } catch (...) {
      thrown = std::current_exception();
      return false;
    }
  }

  // Error pages and headers are small; a server that never ends one is cut off.
  bool tolerates(size_t bytes) { return (unwanted_bytes += bytes) < size_t{1} << 20; }
  [[nodiscard]] bool stalled() const { return Clock::now() - heard >= request->patience; }

  static size_t on_header(char* data, size_t /*one*/, size_t size, void* self) {
    auto& exchange = *static_cast<Exchange*>(self);
    exchange.heard = Clock::now();
    const bool kept = exchange.guard([&] {
      const std::string_view line(data, size);
      if (line.starts_with("HTTP/")) exchange.reply.headers.clear();  // A proxy's came first.
      if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
        exchange.reply.headers[base::folded(line.substr(0, colon))] =
            base::without_margins(line.substr(colon + 1));
      }
      long status = 0;
      curl().easy_getinfo(exchange.handle, CURLINFO_RESPONSE_CODE, &status);
      exchange.reply.status = static_cast<int>(status);
    });
    return kept && exchange.tolerates(size) ? size : 0;
  }

  static size_t on_body(char* data, size_t /*one*/, size_t size, void* self) {
    auto& exchange = *static_cast<Exchange*>(self);
    if (exchange.reply.status / 100 != 2) return exchange.tolerates(size) ? size : 0;
    const bool kept = exchange.guard(
        [&] { exchange.request->on_body(exchange.reply, std::as_bytes(std::span(data, size))); });
    exchange.heard = Clock::now();
    return kept ? size : 0;
  }

  static int on_progress(void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    auto& exchange = *static_cast<Exchange*>(self);
    if (exchange.thrown || exchange.stalled()) return 1;
    return exchange.guard([&] { exchange.request->on_tick(); }) ? 0 : 1;
  }
};

// libcurl reads the proxy variables itself, all but HTTP_PROXY, and none for certificates.
void apply_environment(CURL* handle, const std::string& url) {
  const auto set = [&](CURLoption option, const char* variable) {
    const std::string value = base::environment(variable);
    if (!value.empty()) curl().easy_setopt(handle, option, value.c_str());
  };
  for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
    set(CURLOPT_CAINFO, variable);  // The last that is set wins.
  }
  set(CURLOPT_CAPATH, "SSL_CERT_DIR");
  if (url.starts_with("http:") && base::environment("http_proxy").empty()) {
    set(CURLOPT_PROXY, "HTTP_PROXY");
  }
}

bool is_transient(CURLcode code) {
  return code == CURLE_PARTIAL_FILE || code == CURLE_OPERATION_TIMEDOUT ||
         code == CURLE_GOT_NOTHING || code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR ||
         code == CURLE_HTTP2 || code == CURLE_HTTP2_STREAM;
}

}  // namespace

std::string HttpReply::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpClient::HttpClient() : handle_(curl().easy_init()) {
  if (handle_ == nullptr) throw Error(ErrorCode::network, "libcurl failed to start");
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has already loaded the library.
HttpClient::~HttpClient() { curl().easy_cleanup(handle_); }

HttpReply HttpClient::send(const HttpRequest& request) {
  if (!request.url.starts_with("https://") && !request.url.starts_with("http://")) {
    return {.failure = "the address is neither https nor http"};
  }
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(nullptr,
                                                                      curl().slist_free_all);
  for (const std::string& header : request.headers) {
    headers.reset(curl().slist_append(headers.release(), header.c_str()));
  }
  Exchange exchange{.handle = handle_, .request = &request};
  std::array<char, CURL_ERROR_SIZE> message{};
  const auto set = [&](CURLoption option, auto value) {
    curl().easy_setopt(handle_, option, value);
  };
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_NOBODY, request.on_body ? 0L : 1L);
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_USERAGENT, "harken/" HARKEN_VERSION);
  set(CURLOPT_NOSIGNAL, 1L);
  // Windows would refuse a certificate whose revocation list is out of reach; browsers do not.
  set(CURLOPT_SSL_OPTIONS, long{CURLSSLOPT_REVOKE_BEST_EFFORT});
  set(CURLOPT_BUFFERSIZE, 1L << 18);
  set(CURLOPT_ERRORBUFFER, message.data());
  set(CURLOPT_HEADERFUNCTION, &Exchange::on_header);
  set(CURLOPT_HEADERDATA, &exchange);
  set(CURLOPT_WRITEFUNCTION, &Exchange::on_body);
  set(CURLOPT_WRITEDATA, &exchange);
  set(CURLOPT_XFERINFOFUNCTION, &Exchange::on_progress);
  set(CURLOPT_XFERINFODATA, &exchange);
  set(CURLOPT_NOPROGRESS, 0L);
  apply_environment(handle_, request.url);

  const CURLcode code = curl().easy_perform(handle_);
  HttpReply& reply = exchange.reply;
  const char* redirect = nullptr;
  curl().easy_getinfo(handle_, CURLINFO_REDIRECT_URL, &redirect);
  if (redirect != nullptr) reply.redirect = redirect;
  curl().easy_reset(handle_);  // It points into this frame.

  if (exchange.thrown) std::rethrow_exception(exchange.thrown);
  if (code == CURLE_ABORTED_BY_CALLBACK) {
    reply.failure = fmt::format("the connection stalled for {} s", request.patience.count());
    reply.transient = true;
  } else if (code != CURLE_OK) {
    reply.failure = message[0] != 0 ? message.data() : curl().easy_strerror(code);
    reply.transient = is_transient(code);
    reply.unconnected = code == CURLE_COULDNT_CONNECT || code == CURLE_SSL_CONNECT_ERROR;
    reply.unresolved = code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY;
  }
  return std::move(reply);
}

}  // namespace harken::hub
