// One uploaded recording on its way through the engine.
#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "harken/temporary_file.h"
#include "server/service.h"

namespace harken::server {

// An upload on disk.
class Spool {
 public:
  Spool();

  void append(std::string_view bytes);
  // Ends the writing.
  std::filesystem::path close();
  [[nodiscard]] uint64_t size() const { return size_; }

 private:
  std::optional<TemporaryFile> temporary_;
  std::ofstream file_;
  uint64_t size_ = 0;
};

struct Job {
  std::string model;
  TranscribeOptions options;
  // These run on the caller's thread. The first comes once the recording is known to be readable.
  std::function<void()> on_accepted;
  std::function<void(const Segment&)> on_segment;
  std::function<void(const Progress&)> on_progress;
  std::function<void()> on_quiet;  // Every few seconds without any other news.
};

// Waits its turn and transcribes. If the client leaves, cancels the work and throws Disconnected.
Transcript run_job(Service& service, Socket& client, Spool& upload, const Job& job);

// A place among the uploads; throws 429 when there is none.
Gate::Pass join_queue(Service& service);

}  // namespace harken::server
