// TSV and CSV: a row a segment, with times in milliseconds.
#include <fmt/core.h>

#include <utility>

#include "output/text.h"
#include "output/writers.h"

namespace harken::output {
namespace {

class TableWriter final : public Writer {
 public:
  TableWriter(char separator, bool speakers)
      : separator_(separator),
        speakers_(speakers),
        header_(row("start", "end", "speaker", "text")) {}

  std::string add(const Segment& segment) override {
    return std::exchange(header_, {}) + row(std::to_string(milliseconds(segment.start)),
                                            std::to_string(milliseconds(segment.end)),
                                            field(segment.speaker), field(segment.text));
  }

  std::string finish(const Transcript&) override { return std::exchange(header_, {}); }

 private:
  [[nodiscard]] std::string row(std::string_view start, std::string_view end,
                                const std::string& speaker, std::string_view text) const {
    return fmt::format("{1}{0}{2}{0}{3}{4}\n", separator_, start, end,
                       speakers_ ? speaker + separator_ : "", text);
  }

  [[nodiscard]] std::string field(std::string_view raw) const {
    std::string text = one_line(raw);
    // A spreadsheet would run these as formulas.
    if (text.find_first_of("=+-@") == 0) text.insert(0, 1, '\'');
    // In TSV only a leading quote is special, and only to readers that know quoting.
    if (separator_ == '\t' && !text.starts_with('"')) return text;
    std::string quoted = "\"";
    for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
    return quoted + '"';
  }

  char separator_;
  bool speakers_;
  std::string header_;  // Until it is written.
};

}  // namespace

std::unique_ptr<Writer> table_writer(char separator, bool speakers) {
  return std::make_unique<TableWriter>(separator, speakers);
}

}  // namespace harken::output
