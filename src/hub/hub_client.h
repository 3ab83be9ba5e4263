// Speaks to a Hugging Face hub about one repository, and tries again when a failure may pass.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/files.h"
#include "hub/http.h"
#include "hub/pinned.h"

namespace harken::hub {

struct RemoteFile {
  std::string name;
  std::string commit;
  std::string hash;
  uint64_t size = 0;
};

// Whether the variable is set to one of the words that huggingface_hub takes for true.
bool hub_switch(const char* name);

class HubClient {
 public:
  // `on_tick` is called often, and throws to cancel. ModelScope serves files at the same paths, so
  // `fetch` works there too. It is never sent the token.
  HubClient(std::string repository, std::function<void()> on_tick, Host host = Host::hugging_face);

  [[nodiscard]] const char* endpoint_variable() const;

  // Nothing when the hub has no such file.
  std::optional<RemoteFile> find(const std::string& revision, const std::string& name);
  // Appends to `partial` what it lacks of `file`.
  void fetch(const RemoteFile& file, base::File& partial);
  void pause(std::chrono::milliseconds time) const;

 private:
  [[nodiscard]] HttpRequest request_for(const std::string& revision, const std::string& name) const;
  HttpReply follow(HttpRequest request);
  void wait_or_fail(const HttpReply& reply, int failures) const;
  [[noreturn]] void refuse(const HttpReply& reply) const;
  [[noreturn]] void fail(const std::string& why) const;

  std::string repository_;
  std::function<void()> on_tick_;
  Host host_;
  std::string endpoint_;
  std::string token_;
  bool token_rejected_ = false;
  bool answered_ = false;  // Whether any reply has come.
  bool at_hub_ = true;     // Whether the last reply came from the hub itself, and not its storage.
  HttpClient http_;
};

}  // namespace harken::hub
