#pragma once

#include <deque>
#include <functional>
#include <string>

#include "harken/live.h"
#include "server/json.h"
#include "server/warnings.h"

namespace harken::server {

// Turns a live stream's events into those of OpenAI's realtime protocol. An item is one turn, or
// what lies between two commits. Times are seconds since the session's first sample.
class RealtimeItems {
 public:
  explicit RealtimeItems(std::function<void(const std::string&)> transmit);

  [[nodiscard]] const std::string& session_id() const { return id_; }
  void send(const std::string& type, Json event);

  // With `turns` the server finds them; otherwise the client commits.
  void add(const LiveEvent& event, bool turns);
  // The next `flushed` event answers it.
  void expect_commit(double end) { commits_.push_back(end); }
  void answer_commit(bool turns, bool cut_a_turn);
  // Whether anything that is committed still awaits its text.
  [[nodiscard]] bool owed() const;
  [[nodiscard]] bool open() const { return !items_.empty(); }
  void drop() { items_.clear(); }
  // Sends the text that is final, and then the error for each item that is open.
  void fail(const Json& error);

 private:
  struct Item {
    std::string id;
    std::string text;
    Warnings warnings;
    size_t sent = 0;  // Of `text`, as deltas.
    double start = 0;
    double end = 0;
    bool committed = false;
  };

  Item& oldest();
  void announce(Item& item, double end);
  void send_delta(Item& item);
  void complete();
  void send_about(const Item& item, const char* what, Json event);
  std::string new_id(const char* kind);

  std::function<void(const std::string&)> transmit_;
  std::string id_;
  int ids_ = 0;
  double last_end_ = 0;
  std::deque<double> commits_;  // Those not yet answered.
  std::deque<Item> items_;      // Those not yet completed.
  Json previous_;
};

}  // namespace harken::server
