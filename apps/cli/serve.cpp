// harken serve
#include <fmt/core.h>

#include <thread>

#include "engine_flags.h"
#include "harken/daemon.h"
#include "harken/desktop.h"
#include "harken/kernels/host.h"
#include "paths.h"
#include "server/net/socket.h"
#include "server/server.h"
#include "settings.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

constexpr const char* key_variable = "HARKEN_API_KEY";
constexpr size_t max_key_file_bytes = 4096;

void add_list(Flags& flags, const std::string& name, const std::string& placeholder,
              const std::string& help, std::vector<std::string>& into) {
  flags.value(name, placeholder, help, [&into](const std::string& typed) {
    for (const std::string& item : split(typed, ',')) {
      if (!item.empty()) into.push_back(item);
    }
  });
}

void add_network_flags(Flags& flags, server::ServerOptions& options, bool& open_to_all) {
  const auto key = [&options](const std::string& typed) {
    options.access.api_key = trimmed(typed);
    if (options.access.api_key.empty()) usage_error("the API key is empty");
    if (options.access.api_key.find_first_of("\r\n") != std::string::npos) {
      usage_error("the API key has several lines, which no client can send");
    }
  };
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
  flags.value("--api-key", "KEY", fmt::format("Demand this key (or set {})", key_variable), key);
  flags.value("--api-key-file", "FILE", "The same, from a file", [key](const std::string& path) {
    try {
      key(read_text_file(typed_path(path), max_key_file_bytes));
    } catch (const Error& error) {
      usage_error(path + ": " + error.what());
    }
  });
  flags.toggle("--no-api-key", "Serve other machines without one", open_to_all);
  add_list(flags, "--allow-host", "NAME", "A name by which clients reach us, or *",
           options.access.hosts);
  add_list(flags, "--allow-origin", "URL", "A web site that may call us, or *",
           options.access.origins);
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
  flags.value("--unload-after", "TIME", "Free a model that has been idle this long (never)",
              [&](const std::string& typed) { options.unload_after = parse_time(typed); });
}

void check_exposure(const server::ServerOptions& options) {
  if (server::is_loopback(options.host)) return;
  if (options.access.api_key.empty()) {
    usage_error(fmt::format("other machines can reach {}; set --api-key, or pass --no-api-key",
                            options.host));
  }
  if (options.wyoming_port && options.wyoming_host.empty()) {
    usage_error("Wyoming has no API key; say where it may listen with --wyoming-host");
  }
}

std::string address(const std::string& host, int port) {
  return fmt::format("{}:{}", host.find(':') == std::string::npos ? host : "[" + host + "]", port);
}

void show_page(const std::string& url) {
  if (!open_in_browser(url)) note("Open that address in a browser.");
  note("Keep this window open while you use the page. 'harken --help' lists the other commands.");
}

int serve(Arguments arguments, bool shows_page) {
  server::ServerOptions options{.models = {}, .log = [](const std::string& line) { note(line); }};
  options.access.api_key = trimmed(kernels::environment(key_variable));
  bool open_to_all = false;
  Flags flags("serve [OPTIONS]",
              "Serves a web page, OpenAI's audio and realtime APIs, and Home Assistant's Wyoming.\n"
              "Repeat -m to serve several models. The speech options are defaults for requests.");
  flags.heading("Models and device");
  add_engine_flags(flags, options.engine, &options.models);
  add_speech_flags(flags, options.defaults);
  flags.count("--beam-size", "Beams (5)", options.defaults.search.beam_size, 1, max_beam_size);
  add_network_flags(flags, options, open_to_all);
  add_limit_flags(flags, options);
  flags.parse_options_only(arguments);

  if (!open_to_all) check_exposure(options);
  if (options.models.empty()) options.models.emplace_back();
  options.engine.task = options.defaults.task;
  options.engine.beam_size = options.defaults.search.beam_size;
  options.engine.on_download = download_observer();
  raise_open_file_limit();

  const server::Server server(options);
  const std::atomic<bool>& stop = catch_stop_requests();
  if (const auto port = server.wyoming_port()) {
    const std::string& host = options.wyoming_host.empty() ? options.host : options.wyoming_host;
    note("Wyoming on tcp://" + address(host, *port));
  }
  const std::string url = "http://" + address(options.host, server.port());
  note("Listening on " + url);
  if (shows_page) show_page(url);
  while (!stop) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  note("Finishing what is under way; signal again to stop at once.");
  return success_status;
}

}  // namespace

int run_serve(Arguments arguments) { return serve(arguments, false); }

int run_page() { return serve(std::vector<std::string>{"--port", "0"}, true); }

}  // namespace harken::cli
