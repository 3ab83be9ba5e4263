// harken serve
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <thread>

#include "access_flags.h"
#include "base/daemon.h"
#include "base/desktop.h"
#include "base/process.h"
#include "engine_flags.h"
#include "option_flags.h"
#include "server/net/socket.h"
#include "server/server.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

void add_network_flags(Flags& flags, server::ServerOptions& options, AccessSettings& access) {
  flags.heading("Network");
  flags.value("--host", "ADDRESS", "Where to listen (127.0.0.1)",
              [&](const std::string& typed) { options.host = trimmed(typed); });
  flags.count("--port", "For the APIs and the page (8000); 0 takes a free one", options.port, 0,
              65535);
  flags.value(
      "--wyoming-port", "N", "Also serve Home Assistant here, usually 10300",
      [&](const std::string& typed) { options.wyoming_port = parse_integer(typed, 0, 65535); });
  flags.value("--wyoming-host", "ADDRESS", "Where to do that, with no key (as --host)",
              [&](const std::string& typed) { options.wyoming_host = trimmed(typed); });
  add_access_flags(flags, access);
}

void add_limit_flags(Flags& flags, server::ServerOptions& options) {
  flags.heading("Limits");
  flags.value("--max-upload", "SIZE", "Of one request (8G)",
              [&](const std::string& typed) { options.max_upload_bytes = parse_size(typed); });
  flags.value("--max-duration", "TIME", "Of one recording (24:00:00)",
              [&](const std::string& typed) { options.max_seconds = parse_time(typed); });
  flags.count("--max-connections", "On each port (1024)", options.max_connections, 1, 100000);
  flags.count("--max-queue", "Uploads arriving, waiting or running (512)", options.max_queue, 1,
              100000);
  flags.count("--max-streams", "Realtime sessions (256)", options.max_streams, 1, 100000);
  flags.count("--min-rate", "Bytes a second that a client must send or read (500)",
              options.pace.min_rate, 1, 1'000'000'000);
  flags.value("--max-stall", "TIME", "How far it may fall behind that rate (1:00)",
              [&](const std::string& typed) {
                options.pace.max_stall = parse_time(typed);
                if (options.pace.max_stall < 1 || options.pace.max_stall > 86400) {
                  usage_error("--max-stall must be from a second to a day");
                }
              });
  flags.value("--max-stop", "TIME", "How long work may go on after SIGTERM or Ctrl-C (25 s)",
              [&](const std::string& typed) { options.max_stop = parse_time(typed); });
  flags.value("--unload-after", "TIME", "Free a model that has been idle this long (never)",
              [&](const std::string& typed) { options.unload_after = parse_time(typed); });
}

void check_exposure(const server::ServerOptions& options, const AccessSettings& access) {
  demand_key(access, options.host);
  if (access.open_to_all || server::is_loopback(options.host)) return;
  if (options.wyoming_port && options.wyoming_host.empty()) {
    usage_error("Wyoming has no API key; say where it may listen with --wyoming-host");
  }
}

void show_page(const std::string& url) {
  if (!base::open_in_browser(url)) note("Open that address in a browser.");
  note("Keep this window open while you use the page. 'harken --help' lists the other commands.");
}

int serve(Arguments arguments, bool shows_page) {
  server::ServerOptions options{.models = {}, .log = [](const std::string& line) { note(line); }};
  AccessSettings access;
  Flags flags("serve [OPTIONS]",
              "Serves a web page, OpenAI's audio and realtime APIs, and Home Assistant's Wyoming.\n"
              "Repeat -m to serve several models. The speech options are defaults for requests.");
  flags.answer_foreign_flags(advice_for_server);
  flags.heading("Models and device");
  add_engine_flags(flags, options.engine, &options.models);
  add_speaker_model_flags(flags, options.engine);
  const options::Table defaults = options::table(options.defaults);
  add_speech_flags(flags, defaults);
  add_option(flags, find(defaults, "beam_size"));
  add_network_flags(flags, options, access);
  add_limit_flags(flags, options);
  flags.parse_options_only(arguments);

  check_exposure(options, access);
  options.access = access.options;
  if (options.models.empty()) options.models.emplace_back();
  options.engine.task = options.defaults.task;
  options.engine.beam_size = options.defaults.search.beam_size;
  options.engine.on_download = download_observer();
  base::raise_open_file_limit();
  base::share_freed_memory();

  std::optional<server::Server> server(options);
  const std::atomic<bool>& stop = base::catch_stop_requests();
  if (const auto port = server->wyoming_port()) {
    const std::string& host = options.wyoming_host.empty() ? options.host : options.wyoming_host;
    note("Wyoming on tcp://" + address_text(host, *port));
  }
  const std::string url = "http://" + address_text(options.host, server->port());
  note("Listening on " + url);
  if (shows_page) show_page(url);
  while (!stop) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  note(fmt::format("Finishing what is under way, for up to {} s; signal again to stop at once.",
                   options.max_stop));
  const auto stopped = std::async(std::launch::async, [&server] { server.reset(); });
  // Loading a model or formatting a transcript cannot be cancelled.
  const auto allowed = server::Seconds(std::min(options.max_stop, 1e9)) + std::chrono::seconds(4);
  if (stopped.wait_for(allowed) == std::future_status::timeout) {
    note("Some work could not be stopped in time, and is given up.");
    std::_Exit(success_status);
  }
  return success_status;
}

}  // namespace

int run_serve(Arguments arguments) { return serve(arguments, false); }

int run_page() { return serve(std::vector<std::string>{"--port", "0"}, true); }

}  // namespace harken::cli
