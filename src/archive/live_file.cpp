#include "live_file.h"

namespace harken::cli {

LiveFile::LiveFile(NamedOutput output, Format format, const base::Readers& readers)
    : output_(std::move(output)), readers_(readers), writer_(make_writer(format)) {
  if (!output_.replaces()) start();
}

void LiveFile::add(const Segment& segment) {
  has_words_ |= segment.text.find_first_not_of(' ') != std::string::npos;
  write(writer_->add(segment));
}

void LiveFile::start() {
  const auto choose = [this](size_t choice) { return output_.target(choice); };
  path_ = deliver_text(text_, {.draft = output_.path(), .readers = readers_, .choose = choose});
  readers_ = readers_ & base::Readers::of(path_);
  warn_if_displaced(output_.path(), path_);
}

// It is opened anew each time, since editors save by putting another file in its place.
void LiveFile::write(const std::string& more) {
  if (more.empty()) return;
  std::error_code absent;
  const bool intact = fs::file_size(path_, absent) == text_.size();
  text_ += more;
  if (path_.empty() && !has_words_) return;
  if (!intact) return start();
  base::File file(path_, base::File::Mode::update, path_, readers_ & base::Readers::of(path_));
  append(file, more);
}

}  // namespace harken::cli
