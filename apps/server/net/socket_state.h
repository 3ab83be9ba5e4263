// For the two files that use Asio's sockets, which are slow to compile.
#pragma once

// Boost 1.74's Asio uses std::exchange without including it.
// clang-format off
#include <utility>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/beast/core/tcp_stream.hpp>
// clang-format on

#include "server/net/socket.h"

namespace harken::server {

// For last words: after a refusal, or past the deadline of a shutdown.
inline constexpr auto parting_time = std::chrono::seconds(2);

// A stream, and the loop on which its thread runs its operations.
struct Socket::State {
  State(const Shutdown& shutdown, Pace pace) : shutdown(shutdown), pace(pace) {}

  struct Outcome {
    boost::system::error_code error;
    size_t bytes = 0;
  };

  // Runs the operation that `start` begins with the handler it is given, and calls `tick` now and
  // then until that is over.
  template <class Start>
  Outcome complete(const Start& start, const std::function<void()>& tick) {
    std::optional<Outcome> outcome;
    start([&outcome](const boost::system::error_code& error, size_t bytes = 0) {
      outcome = {error, bytes};
    });
    while (true) {
      loop.run_one_for(std::chrono::milliseconds(200));
      if (outcome) return *outcome;
      tick();
    }
  }

  // Books the time since `began` and the bytes that it brought, as Pace describes.
  void account(Clock::time_point began, size_t bytes) {
    const Seconds earned(static_cast<double>(bytes) / pace.min_rate);
    in_hand = std::min<Seconds>(in_hand - (Clock::now() - began) + earned, most_in_hand());
  }
  [[nodiscard]] Seconds most_in_hand() const { return Seconds(pace.max_stall); }

  boost::asio::io_context loop{1};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> running{
      loop.get_executor()};
  boost::beast::tcp_stream stream{loop};
  const Shutdown& shutdown;
  Pace pace;
  Seconds in_hand = most_in_hand();
  std::string peer = "-";
  size_t sent_early = 0;  // Bytes of the next write.
  Clock::time_point next_probe;
};

}  // namespace harken::server
