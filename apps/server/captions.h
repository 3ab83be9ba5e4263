// Live captions for other programs on the user's machine.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>

#include "harken/live.h"
#include "server/access.h"
#include "server/net/socket.h"

namespace harken::server {

// What a caption box shows: the latest final text, and the preview after it.
class RollingText {
 public:
  // Returns whether the text changed.
  bool add(const LiveEvent& event);
  [[nodiscard]] const std::string& settled() const { return settled_; }
  [[nodiscard]] const std::string& preview() const { return preview_; }

 private:
  std::string settled_;
  std::string preview_;
  double last_end_ = 0;
};

// The end of `text` on one line, in at most `units` UTF-16 units, from a word's start if it can.
std::string tail_of(const std::string& text, size_t units);

// VRChat's chat box, by OSC over UDP.
class ChatBox {
 public:
  ChatBox(const std::string& host, int port);
  ~ChatBox();  // Sends what is still due.
  void add(const LiveEvent& event);

 private:
  void send_changes();

  DatagramSender sender_;
  std::mutex mutex_;
  std::condition_variable changed_;
  RollingText text_;
  bool due_ = false;
  bool closing_ = false;
  std::thread thread_;
};

// A transparent page for a browser source in OBS. The words need the key, if there is one.
class CaptionPage {
 public:
  CaptionPage(const std::string& host, int port, AccessOptions access);
  ~CaptionPage();
  void add(const LiveEvent& event);
  [[nodiscard]] int port() const { return listener_.port(); }

 private:
  void serve(Socket& socket);
  void send_changes(HttpConnection& connection);

  AccessOptions access_;
  std::mutex mutex_;
  std::condition_variable changed_;
  RollingText text_;
  uint64_t version_ = 1;
  Shutdown shutdown_;
  Listener listener_;
};

}  // namespace harken::server
