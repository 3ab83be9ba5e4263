#include "server/server.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/json_limits.h"
#include "harken/languages.h"
#include "harken/output.h"
#include "server/align_route.h"
#include "server/assets.h"
#include "server/audio_form.h"
#include "server/limits.h"
#include "server/service.h"
#include "server/sound_routes.h"

namespace harken::server {
namespace {

constexpr const char* json_type = "application/json";

constexpr std::string_view model_route = "/v1/models/";

// It needs no key, so the cause is left to the log.
void serve_health(Service& service, HttpConnection& connection, const Request&) {
  const bool healthy = service.models.healthy();
  connection.respond(healthy ? 200 : 503, json_type,
                     healthy ? R"({"status":"ok"})" : R"({"status":"device_failure"})");
}

void serve_metrics(Service& service, HttpConnection& connection, const Request&) {
  const auto models = service.models.list();
  const auto loaded = std::ranges::count_if(models, &ModelPool::Description::loaded);
  connection.respond(
      200, "text/plain; version=0.0.4; charset=utf-8",
      service.metrics.text() +
          Metrics::gauge("harken_jobs", "Uploads arriving, waiting or running.",
                         service.uploads.inside()) +
          Metrics::gauge("harken_streams", "Open realtime sessions.", service.streams.inside()) +
          Metrics::gauge("harken_models_loaded", "Models in memory.", static_cast<double>(loaded)));
}

std::string model_json(std::string_view name) {
  return fmt::format(R"({{"id":{},"object":"model","created":0,"owned_by":"harken"}})",
                     json_string(name));
}

void serve_models(Service& service, HttpConnection& connection, const Request&) {
  std::string list;
  for (const auto& model : service.models.list()) {
    list += (list.empty() ? "" : ",") + model_json(model.name);
  }
  connection.respond(200, json_type, R"({"object":"list","data":[)" + list + "]}");
}

// Every name is served, by the first model if by no other.
void serve_model(Service& service, HttpConnection& connection, const Request& request) {
  const std::string asked = request.path.substr(model_route.size());
  connection.respond(200, json_type, model_json(service.models.name_of(asked)));
}

void serve_languages(Service&, HttpConnection& connection, const Request&) {
  std::string list;
  for (const Language& language : languages()) {
    list += fmt::format(R"({}"{}":"{}")", list.empty() ? "" : ",", language.code, language.name);
  }
  connection.respond(200, json_type, "{" + list + "}");
}

// Writes a transcript, perhaps a corrected one, in another format. It is in memory only while that
// is being done, so no client can hold up another by being slow.
void serve_format(Service& service, HttpConnection& connection, const Request& request) {
  const Format format = parse_format(request.parameter("format"));
  OutputOptions options = parse_output_options({request.query.begin(), request.query.end()});
  Spool json;
  connection.read_body(base::max_transcript_bytes,
                       [&](std::string_view bytes) { json.append(bytes); });
  Spool file;
  {
    Gate& gate = json.size() <= small_transcript_bytes ? service.small_formattings
                                                       : service.large_formattings;
    const Gate::Pass place = gate.enter(json.size(), [&] { connection.attend(); });
    Transcript transcript = parse_transcript(json.take(json.size()));
    options.on_warning = [&](const std::string& text) { transcript.warnings.push_back(text); };
    file.append(render(transcript, format, options));
    add_warning_headers(connection, transcript.warnings, transcript.incomplete);
  }
  connection.respond(200, std::string(media_type(format)), file);
}

struct Route {
  const char* method;
  std::string_view path;
  void (*serve)(Service&, HttpConnection&, const Request&);
};

constexpr std::array<Route, 14> routes{{
    {"GET", "/health", serve_health},
    {"GET", "/metrics", serve_metrics},
    {"GET", "/v1/models", serve_models},
    {"GET", model_route, serve_model},
    {"POST", "/v1/audio/transcriptions", serve_transcription},
    {"POST", "/v1/audio/translations", serve_translation},
    {"POST", "/inference", serve_inference},
    {"POST", "/load", refuse_load},
    {"GET", "/v1/realtime", serve_realtime},
    {"GET", "/harken/languages", serve_languages},
    {"POST", "/harken/align", serve_alignment},
    {"POST", "/harken/sound", serve_sound},
    {"POST", "/harken/waveform", serve_waveform},
    {"POST", "/harken/format", serve_format},
}};

const Route* find_route(const Request& request) {
  const std::string_view path = request.path.starts_with(model_route) ? model_route : request.path;
  const auto found = std::ranges::find(routes, path, &Route::path);
  return found != routes.end() ? &*found : nullptr;
}

void dispatch(Service& service, HttpConnection& connection, const Request& request) {
  const AccessOptions& access = service.options.access;
  const Route* route = find_route(request);
  const std::string method = request.method == "HEAD" ? "GET" : request.method;
  // Probes come by whatever name the machine has, and learn nothing.
  if (request.path != "/health") check_sender(access, request, connection);
  if (method == "OPTIONS") {
    connection.add_header("Access-Control-Allow-Methods", "GET, POST");
    connection.add_header("Access-Control-Allow-Headers", "Authorization, *");
    return connection.respond(200, "text/plain", "");
  }
  // The page needs no key: it is where a user types one.
  const std::string_view asset = asset_at(request.path, "index.html");
  if (method == "GET" && is_asset(asset)) return send_asset(connection, asset);
  if (request.path != "/health") check_key(access, request);
  if (route == nullptr) throw HttpError(404, "there is no such route; OpenAI's begin with /v1/");
  if (method != route->method) {
    connection.add_header("Allow", route->method);
    throw HttpError(405, fmt::format("this route takes {}", route->method));
  }
  route->serve(service, connection, request);
}

void refuse(HttpConnection& connection, const HttpError& error, std::string_view path = {}) {
  const bool of_whisper_cpp = path == "/inference" || path == "/load";  // Its error is a string.
  const std::string body =
      fmt::format(R"({{"error":{},"warnings":{}}})",
                  of_whisper_cpp ? json_string(clipped(error.what())) : error_json(error),
                  warnings_json(error.warnings));
  if (connection.status() == 0) {
    add_warning_headers(connection, error.warnings, false);
    if (error.status == 429) connection.add_header("Retry-After", "1");
    if (error.status == 503) connection.add_header("Retry-After", "5");
    // OpenAI's clients would send the upload twice more, to the same end.
    if (error.status == 500) connection.add_header("X-Should-Retry", "false");
    if (error.status == 401) connection.add_header("WWW-Authenticate", "Bearer");
    connection.respond(error.status, json_type, body);
  } else if (connection.status() == 200) {
    connection.send_events(event_text(body));
    connection.end_events();
  }
}

void serve_request(Service& service, HttpConnection& connection, const Request& request) {
  const auto began = std::chrono::steady_clock::now();
  const Route* route = find_route(request);
  const auto log = [&](int status, const std::string& why) {
    record(service, connection.socket(), std::string(route != nullptr ? route->path : "other"),
           request.method + " " + request.path + why, status,
           std::chrono::steady_clock::now() - began);
  };
  try {
    dispatch(service, connection, request);
    log(connection.status(), "");
  } catch (const Disconnected&) {
    log(connection.status() == 101 ? 101 : 499, "");
    throw;
  } catch (const std::exception& failure) {
    const HttpError error = describe(failure);
    log(error.status, std::string(": ") + error.what());
    refuse(connection, error, request.path);
  }
}

void serve_connection(Service& service, Socket& socket) {
  HttpConnection connection(socket, service.shutdown);
  try {
    while (const auto request = connection.next_request()) {
      serve_request(service, connection, *request);
    }
  } catch (const HttpError& error) {
    record(service, socket, "other", error.what(), error.status, {});
    refuse(connection, error);
    socket.linger();
  }
}

void refuse_connection(const Service& service, Socket& socket) {
  HttpConnection connection(socket, service.shutdown);
  refuse(connection, {429, "the server has all the connections that it takes"});
}

}  // namespace

struct Server::State {
  explicit State(ServerOptions options) : service(std::move(options)) {}
  ~State() { service.shutdown.begin(Seconds(service.options.max_stop)); }

  Service service;
  std::optional<Listener> http;
  std::optional<Listener> wyoming;
};

Server::Server(ServerOptions options) {
  options.access.hosts.push_back(options.host);
  state_ = std::make_unique<State>(std::move(options));
  Service& service = state_->service;
  const ServerOptions& given = service.options;
  Listener::Options listening{.host = given.host,
                              .port = given.port,
                              .max_connections = given.max_connections,
                              .pace = given.pace,
                              .serve = [&service](Socket& s) { serve_connection(service, s); },
                              .refuse = [&service](Socket& s) { refuse_connection(service, s); }};
  state_->http.emplace(listening, service.shutdown);
  if (!given.wyoming_port) return;
  if (!given.wyoming_host.empty()) listening.host = given.wyoming_host;
  listening.port = *given.wyoming_port;
  listening.serve = [&service](Socket& socket) { serve_wyoming(service, socket); };
  listening.refuse = refuse_wyoming;
  state_->wyoming.emplace(listening, service.shutdown);
}

Server::~Server() = default;

int Server::port() const { return state_->http->port(); }

std::optional<int> Server::wyoming_port() const {
  return state_->wyoming ? std::optional(state_->wyoming->port()) : std::nullopt;
}

}  // namespace harken::server
