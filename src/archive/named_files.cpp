#include <map>
#include <set>

#include "archive/delivery.h"
#include "base/paths.h"

namespace harken::archive {

class NamedFiles::State {
 public:
  explicit State(const std::atomic<bool>* cancel) : cancel_(cancel) {}

  fs::path write(const NamedOutput& output, std::string_view text, const fs::path& source) {
    const fs::path folder = output.path.parent_path();
    base::make_folders(or_here(folder));
    const fs::path real = base::real_path(or_here(folder) / ".") / "";
    Journal& journal = journals_.try_emplace(real, real, cancel_).first->second;
    const uint64_t checksum = base::fingerprint(text);
    const auto choose = [&](size_t choice) {
      Target target = named_target(output, choice);
      target.record.checksum = checksum;
      if (std::error_code ignored; written_.contains(real / target.path.filename()) ||
                                   fs::equivalent(target.path, source, ignored)) {
        target.given_up.clear();
      } else {
        target.ours = replaceable(target.path, journal, checksum);
      }
      return target;
    };
    const base::Readers readers =
        source == "-" ? readers_from_standard_input(folder) : readers_from(source, folder);
    fs::path written = deliver_text(text, {output.path, readers, &journal, choose});
    written_.insert(real / written.filename());
    return written;
  }

 private:
  // The checksum that the file at `path` must have for nothing to be lost with it.
  static uint64_t replaceable(const fs::path& path, const Journal& journal, uint64_t checksum) {
    const uint64_t found = file_stamp(path).empty() ? 0 : file_fingerprint(path);
    const Record* record = journal.find(base::path_text(path.filename()));
    // What `transcribe` and `format` write names its source.
    const bool own =
        record && record->source.empty() && record->transcript.empty() && record->checksum == found;
    return own || found == base::fingerprint({}) ? found : checksum;
  }

  const std::atomic<bool>* cancel_;
  std::map<fs::path, Journal> journals_;
  std::set<fs::path> written_;
};

NamedFiles::NamedFiles(const std::atomic<bool>* cancel) : state_(std::make_unique<State>(cancel)) {}
NamedFiles::~NamedFiles() = default;

fs::path NamedFiles::write(const NamedOutput& output, std::string_view text,
                           const fs::path& source) {
  return state_->write(output, text, source);
}

}  // namespace harken::archive
