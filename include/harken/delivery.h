// Files that never cost a person their work. Each is made under another name, and what it may
// replace is decided only when it is whole; where its name is not to be had, it takes the next. It
// is no more readable than what it was made from. archive.h delivers transcriptions in this way.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harken/options.h"
#include "harken/output.h"

namespace harken::archive {

// Which files to make of each transcript, and where.
struct Outputs {
  std::vector<Format> formats{Format::txt};
  std::optional<std::filesystem::path> folder;  // Without it, beside each source.
  // Redoes what is finished, and replaces a person's file that was there when the work began.
  bool overwrite = false;
  OutputOptions options;
  // For one source in one format: the output's name in `folder`, with that format's extension. If
  // it is taken, x.srt becomes x.2.srt and so on. `overwrite` covers x.srt alone, even if that is
  // another source's output.
  std::string file_name;
};

// Told the name that a file was meant to have, and the one that it got.
using OnDelivery =
    std::function<void(const std::filesystem::path& wanted, const std::filesystem::path& written)>;

// True for a dangling link too.
bool is_taken(const std::filesystem::path& path);

// Writes saved transcripts in other formats. Through each folder's journal it replaces the
// earlier outputs of the same recording, but none that holds corrections which the input lacks.
class Saver {
 public:
  // `cancel` ends a wait for another process, with ErrorCode::cancelled.
  Saver(Outputs outputs, OnDelivery on_delivery, const std::atomic<bool>* cancel = nullptr);
  ~Saver();

  // `transcript` is what the file at `path` holds. If that is a script which was aligned with
  // `recording`, the outputs are named after the recording and are as private as both.
  void save(const std::filesystem::path& path, const Transcript& transcript,
            const std::filesystem::path& recording = {});

 private:
  class State;
  std::unique_ptr<State> state_;
};

// A file that the user names outright: x.srt, then x.2.srt and so on.
struct NamedOutput {
  // Refuses what is no regular file. `overwrite` covers the file that is there now, and none that
  // is saved later.
  NamedOutput(std::filesystem::path its_path, bool overwrite);

  std::filesystem::path path;
  std::string given_up;  // The size and time of the file that may be replaced, if there is one.
};

// Files whose names another program's command line fixes, and which scripts expect to be made anew
// by every run. One replaces what was last written in this way, from whatever source, unless that
// has been changed since or is of the same run. It also replaces an empty file.
class NamedFiles {
 public:
  explicit NamedFiles(const std::atomic<bool>* cancel = nullptr);
  ~NamedFiles();

  // Returns the name that it got. `source` is a recording, or "-" for standard input.
  std::filesystem::path write(const NamedOutput& output, std::string_view text,
                              const std::filesystem::path& source);

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Live text, which grows under its real name. If someone saves over the file or moves it meanwhile,
// theirs is left alone, and the whole text goes on under the next name that is free. A file that it
// is to replace stays until there is text.
class LiveFile {
 public:
  virtual ~LiveFile() = default;
  virtual void add(const Segment& segment) = 0;
  virtual void finish(const Transcript& summary) = 0;
};

// Each has the format of its extension. The text of standard input is as private as that is.
std::vector<std::unique_ptr<LiveFile>> open_live_files(const std::vector<NamedOutput>& outputs,
                                                       bool of_standard_input,
                                                       const OnDelivery& on_delivery);

// `convert_model`, in a private folder beside the output that is gone when `run` ends.
class Conversion {
 public:
  // Throws if the output has no folder, or would take the place of a model's own weights.
  Conversion(std::string model, NamedOutput output);

  // Returns the file that it wrote. It also replaces one that has the same bytes.
  [[nodiscard]] std::filesystem::path run(Weights weights,
                                          const DownloadObserver& on_download = {}) const;
  // Removes what `run` has made so far, for a process that is about to end. Safe from any thread.
  void abandon() const;

 private:
  std::string model_;
  NamedOutput output_;
  std::filesystem::path workshop_;
};

}  // namespace harken::archive
