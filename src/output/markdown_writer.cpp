// Markdown. A paragraph opens with its time, so no text can start a heading, a list or a quote.
#include <fmt/core.h>

#include "base/subtitle_text.h"
#include "output/paragraphs.h"
#include "output/writers.h"

namespace harken::output {
namespace {

// Every dialect has entities, and only some let a backslash escape these three.
std::string escaped(std::string_view text) {
  std::string safe;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    // GitHub makes links of addresses, and would show the backslashes inside them.
    const bool in_address =
        text.substr(at).starts_with("://") || (c == '.' && safe.ends_with("www"));
    if (c == '<' || c == '>' || (c == '&' && base::starts_entity(text.substr(at)))) {
      safe += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
    } else {
      const bool special = in_address || std::string_view("\\`*_[]~^$|").find(c) != text.npos;
      safe.append(special, '\\') += c;
    }
  }
  return safe;
}

class MarkdownWriter final : public Writer {
 public:
  explicit MarkdownWriter(double offset) : paragrapher_(offset) {}

  std::string add(const Segment& segment) override { return spell(paragrapher_.add(segment)); }
  std::string finish(const Transcript&) override { return spell(paragrapher_.finish()); }

 private:
  std::string spell(const std::vector<Paragraph>& paragraphs) {
    std::string text;
    for (const Paragraph& paragraph : paragraphs) {
      const std::string label =
          paragraph.speaker.empty() ? "" : ' ' + escaped(paragraph.speaker) + ':';
      text += fmt::format("{}**[{}]{}** {}\n", started_ ? "\n" : "", paragraph.time, label,
                          escaped(paragraph.text));
      started_ = true;
    }
    return text;
  }

  Paragrapher paragrapher_;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<Writer> markdown_writer(double offset) {
  return std::make_unique<MarkdownWriter>(offset);
}

}  // namespace harken::output
