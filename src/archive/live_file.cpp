#include "archive/delivery.h"

namespace harken::archive {
namespace {

// It keeps all its text, to start again from. It has no path while it waits for the first words
// with which to replace a file.
class GrowingFile : public LiveFile {
 public:
  GrowingFile(NamedOutput output, const base::Readers& readers, OnDelivery on_delivery)
      : output_(std::move(output)),
        readers_(readers),
        on_delivery_(std::move(on_delivery)),
        writer_(make_writer(parse_format(base::path_text(output_.path.extension())))) {
    if (output_.given_up.empty()) start();
  }

  void add(const Segment& segment) override {
    has_words_ |= segment.text.find_first_not_of(' ') != std::string::npos;
    write(writer_->add(segment));
  }

  void finish(const Transcript& summary) override { write(writer_->finish(summary)); }

 private:
  void start() {
    const auto choose = [this](size_t choice) { return named_target(output_, choice); };
    path_ = deliver_text(text_, {.draft = output_.path, .readers = readers_, .choose = choose});
    readers_ = readers_ & base::Readers::of(path_);
    if (on_delivery_) on_delivery_(output_.path, path_);
  }

  // It is opened anew each time, since editors save by putting another file in its place.
  void write(const std::string& more) {
    if (more.empty()) return;
    std::error_code absent;
    const bool intact = fs::file_size(path_, absent) == text_.size();
    text_ += more;
    if (path_.empty() && !has_words_) return;
    if (!intact) return start();
    base::File file(path_, base::File::Mode::update, path_, readers_ & base::Readers::of(path_));
    append(file, more);
  }

  NamedOutput output_;
  base::Readers readers_;
  OnDelivery on_delivery_;
  std::unique_ptr<Writer> writer_;
  fs::path path_;
  std::string text_;
  bool has_words_ = false;
};

}  // namespace

std::vector<std::unique_ptr<LiveFile>> open_live_files(const std::vector<NamedOutput>& outputs,
                                                       bool of_standard_input,
                                                       const OnDelivery& on_delivery) {
  base::Readers readers;
  for (const NamedOutput& output : outputs) {
    if (of_standard_input)
      readers = readers & readers_from_standard_input(output.path.parent_path());
  }
  std::vector<std::unique_ptr<LiveFile>> files;
  files.reserve(outputs.size());
  for (const NamedOutput& output : outputs) {
    files.push_back(std::make_unique<GrowingFile>(output, readers, on_delivery));
  }
  return files;
}

}  // namespace harken::archive
