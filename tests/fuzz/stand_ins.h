// The server's sessions run here on a scripted peer and an engine with no model. stand_ins.cpp
// takes the place of net/socket.cpp, net/websocket.cpp, Engine and LiveStream when linking.
#pragma once

#include <string>
#include <string_view>

#include "server/service.h"

namespace harken::server {

struct Socket::State {
  std::string_view unread;  // A WebSocket takes one message from each line.
  size_t piece = 4096;      // The most that one read gives.
};

}  // namespace harken::server

namespace harken::fuzz {

server::Service& service();

// A peer that sends `input`, in pieces whose size is its first byte, and then leaves.
server::Socket peer(std::string_view input);

}  // namespace harken::fuzz
