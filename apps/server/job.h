// One uploaded recording on its way through the engine.
#pragma once

#include <string>

#include "harken/analysis.h"
#include "server/service.h"

namespace harken::server {

struct UploadJob {
  std::string model;
  TranscribeOptions options;
  Warnings warnings;     // From reading the request.
  bool detects = false;  // The client is first told the likeliest languages.
  bool transcribes = true;
};

// What hears of a job as it runs. All but `attend` are called on the job's own thread.
class JobClient {
 public:
  virtual ~JobClient() = default;
  virtual void add(const Segment& segment) = 0;
  virtual void detected(const LanguageGuesses& /*guesses*/) {}
  virtual void advance(const Progress& /*progress*/) {}
  virtual void warn(const std::string& /*warning*/) {}
  // Serves the socket, many times a second. If it throws, the job is cancelled.
  virtual void attend() = 0;
};

// Waits its turn and transcribes, and logs each warning. The result has no segments. A failure is
// thrown as an HttpError that holds the warnings so far, or as Disconnected.
Transcript run_job(Service& service, const Socket& socket, Spool& upload, const UploadJob& job,
                   JobClient& client);

// A place among the uploads; throws 429 when there is none.
Gate::Pass join_queue(Service& service);

}  // namespace harken::server
