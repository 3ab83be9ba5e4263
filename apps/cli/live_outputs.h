// Where `harken live` sends its text.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "endpoint.h"
#include "harken/live.h"
#include "harken/output.h"
#include "paths.h"
#include "server/captions.h"

namespace harken::cli {

struct LiveOutputSettings {
  Format format = Format::txt;  // Of standard output.
  std::vector<fs::path> files;
  bool overwrite = false;
  std::optional<Endpoint> osc;
};

// Throws for a file that has no known extension, or is in the way.
void check_live_files(const LiveOutputSettings& settings);

class LiveOutputs {
 public:
  explicit LiveOutputs(const LiveOutputSettings& settings);

  void add(const LiveEvent& event);
  void finish(double duration);

 private:
  struct Destination {
    std::unique_ptr<Writer> writer;
    std::optional<File> file;  // Otherwise standard output.

    void write(std::string_view text);
  };

  void show_preview(const std::string& text);

  bool json_lines_;
  bool previewing_ = false;
  int segments_ = 0;
  Transcript summary_;
  std::optional<server::ChatBox> chat_box_;
  std::list<Destination> destinations_;
};

}  // namespace harken::cli
