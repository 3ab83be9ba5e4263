// What the routes share, and the routes themselves.
#pragma once

#include <exception>
#include <functional>
#include <string>
#include <utility>

#include "server/limits.h"
#include "server/metrics.h"
#include "server/model_pool.h"
#include "server/net/http.h"
#include "server/server.h"
#include "server/warnings.h"

namespace harken::server {

struct Service {
  explicit Service(ServerOptions given) : options(std::move(given)) {}

  const ServerOptions options;
  ModelPool models{options};
  Metrics metrics;
  Gate uploads{options.max_queue};
  Gate streams{options.max_streams};
  Gate small_formattings{max_formattings};
  Gate large_formattings{max_formattings};
  Gate parsings{max_parsings};
  Gate decodings{max_decodings};
  Gate references{max_requests_with_references};
  Shutdown shutdown;
};

void serve_transcription(Service& service, HttpConnection& connection, const Request& request);
void serve_translation(Service& service, HttpConnection& connection, const Request& request);
void serve_inference(Service& service, HttpConnection& connection, const Request& request);
void refuse_load(Service& service, HttpConnection& connection, const Request& request);
void serve_realtime(Service& service, HttpConnection& connection, const Request& request);
void serve_wyoming(Service& service, Socket& socket);
void refuse_wyoming(Socket& socket);

// To be held while a message of this size is in memory, with no waiting for a client meanwhile.
Gate::Pass room_to_parse(Service& service, uint64_t bytes, const std::function<void()>& meanwhile);

// Any failure, as the client should hear of it.
HttpError describe(const std::exception& failure);
// The "error" member of OpenAI's responses and events.
std::string error_json(const HttpError& error);

// Writes the log's line and counts the request. `what` is ours; `detail` may be a client's.
void record(Service& service, const Socket& socket, const std::string& what,
            const std::string& detail, int status, Duration took);
void record_warning(const Service& service, const std::string& peer, const std::string& warning);

}  // namespace harken::server
