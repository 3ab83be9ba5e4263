#include "server/server.h"

#include <fmt/core.h>

#include <array>

#include "harken/languages.h"
#include "harken/output.h"
#include "server/assets.h"
#include "server/job.h"
#include "server/limits.h"

namespace harken::server {
namespace {

constexpr const char* json_type = "application/json";

void serve_health(Service&, HttpConnection& connection, const Request&) {
  connection.respond(200, json_type, R"({"status":"ok"})");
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

void serve_models(Service& service, HttpConnection& connection, const Request&) {
  std::string list;
  for (const auto& model : service.models.list()) {
    list += fmt::format(R"({}{{"id":{},"object":"model","created":0,"owned_by":"harken"}})",
                        list.empty() ? "" : ",", json_string(model.name));
  }
  connection.respond(200, json_type, R"({"object":"list","data":[)" + list + "]}");
}

void serve_languages(Service&, HttpConnection& connection, const Request&) {
  std::string list;
  for (const Language& language : languages()) {
    list += fmt::format(R"({}"{}":"{}")", list.empty() ? "" : ",", language.code, language.name);
  }
  connection.respond(200, json_type, "{" + list + "}");
}

// Writes a transcript, perhaps a corrected one, in another format.
void serve_format(Service& service, HttpConnection& connection, const Request& request) {
  const Gate::Pass place = join_queue(service);
  const Format format = parse_format(request.parameter("format"));
  std::string json;
  connection.read_body(max_transcript_bytes, [&](std::string_view bytes) { json += bytes; });
  connection.respond(200, "text/plain; charset=utf-8", render(parse_transcript(json), format));
}

struct Route {
  const char* method;
  const char* path;
  void (*serve)(Service&, HttpConnection&, const Request&);
};

constexpr std::array<Route, 8> routes{{
    {"GET", "/health", serve_health},
    {"GET", "/metrics", serve_metrics},
    {"GET", "/v1/models", serve_models},
    {"POST", "/v1/audio/transcriptions", serve_transcription},
    {"POST", "/v1/audio/translations", serve_translation},
    {"GET", "/v1/realtime", serve_realtime},
    {"GET", "/harken/languages", serve_languages},
    {"POST", "/harken/format", serve_format},
}};

const Route* find_route(const Request& request) {
  const auto found = std::ranges::find(routes, request.path, &Route::path);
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
  const std::string asset = request.path == "/" ? "index.html" : request.path.substr(1);
  if (method == "GET" && is_asset(asset)) return send_asset(connection, asset);
  if (request.path != "/health") check_key(access, request);
  if (route == nullptr) throw HttpError(404, "there is no such route");
  if (method != route->method) {
    connection.add_header("Allow", route->method);
    throw HttpError(405, fmt::format("this route takes {}", route->method));
  }
  route->serve(service, connection, request);
}

void refuse(HttpConnection& connection, const HttpError& error) {
  const std::string body = R"({"error":)" + error_json(error) + "}";
  if (connection.status() == 0) {
    if (error.status == 429) connection.add_header("Retry-After", "1");
    if (error.status == 401) connection.add_header("WWW-Authenticate", "Bearer");
    connection.respond(error.status, json_type, body);
  } else if (connection.status() == 200) {
    connection.send_event(body);
    connection.end_events();
  }
}

void serve_request(Service& service, HttpConnection& connection, const Request& request) {
  const auto began = std::chrono::steady_clock::now();
  const Route* route = find_route(request);
  const auto log = [&](int status, const std::string& why) {
    record(service, connection.socket(), route != nullptr ? route->path : "other",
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
    refuse(connection, error);
  }
}

void serve_connection(Service& service, Socket& socket) {
  HttpConnection connection(socket, service.stopping);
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

std::string busy_response() {
  const std::string body =
      R"({"error":)" + error_json({429, "the server has all the connections that it takes"}) + "}";
  return fmt::format(
      "HTTP/1.1 429 Too Many Requests\r\nContent-Type: {}\r\nContent-Length: {}\r\n"
      "Retry-After: 1\r\nConnection: close\r\n\r\n{}",
      json_type, body.size(), body);
}

}  // namespace

struct Server::State {
  explicit State(ServerOptions options) : service(std::move(options)) {}

  Service service;
  std::optional<Listener> http;
  std::optional<Listener> wyoming;
};

Server::Server(ServerOptions options) {
  options.access.hosts.push_back(options.host);
  state_ = std::make_unique<State>(std::move(options));
  Service& service = state_->service;
  const ServerOptions& given = service.options;
  if (given.wyoming_port) {
    state_->wyoming.emplace(given.wyoming_host.empty() ? given.host : given.wyoming_host,
                            *given.wyoming_port, given.max_connections,
                            "{\"type\":\"error\",\"data\":{\"text\":\"too many connections\"}}\n",
                            [&service](Socket& socket) { serve_wyoming(service, socket); });
  }
  state_->http.emplace(given.host, given.port, given.max_connections, busy_response(),
                       [&service](Socket& socket) { serve_connection(service, socket); });
}

Server::~Server() { state_->service.stopping = true; }

int Server::port() const { return state_->http->port(); }

std::optional<int> Server::wyoming_port() const {
  return state_->wyoming ? std::optional(state_->wyoming->port()) : std::nullopt;
}

}  // namespace harken::server
