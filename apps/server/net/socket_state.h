// For the two files that use Asio, which is slow to compile.
#pragma once

// Boost 1.74's Asio uses std::exchange without including it.
// clang-format off
#include <utility>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
// clang-format on

#include "server/net/socket.h"

namespace harken::server {

inline constexpr auto write_timeout = std::chrono::seconds(30);

// Asio has deadlines only for asynchronous calls, so each socket runs a loop of its own.
struct Socket::State {
  boost::asio::io_context loop{1};
  boost::asio::ip::tcp::socket socket{loop};

  // Runs handlers until `done` or the time is up.
  bool run_until(const bool& done, Duration timeout) {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    loop.restart();
    while (!done && loop.run_one_until(deadline) > 0) {
    }
    return done;
  }

  // Ends whatever is under way, and lets its handlers run.
  void cancel() {
    boost::system::error_code ignored;
    ignored = socket.cancel(ignored);
    loop.restart();
    loop.run();
  }
};

}  // namespace harken::server
