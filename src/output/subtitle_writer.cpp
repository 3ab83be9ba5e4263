// SRT, WebVTT and LRC.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

#include "output/text.h"
#include "output/writers.h"

namespace harken::output {
namespace {

std::string escape_vtt(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const std::string_view entity = c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : "";
    escaped += entity.empty() ? std::string_view(&c, 1) : entity;
  }
  return escaped;
}

bool starts_entity(std::string_view text) {
  const auto end = std::find_if_not(text.begin() + 1, text.end(),
                                    [](unsigned char c) { return c == '#' || std::isalnum(c); });
  return end != text.end() && *end == ';';
}

// SRT and LRC have no escapes, and many players show "&lt;" as it stands. An invisible word joiner
// keeps a player from reading text as a tag, an override, an entity or a time.
std::string defuse(std::string_view text, std::string_view openers) {
  std::string safe;
  for (size_t at = 0; at < text.size(); ++at) {
    safe += text[at];
    if (openers.find(text[at]) != openers.npos || text.substr(at).starts_with("->") ||
        (text[at] == '&' && starts_entity(text.substr(at)))) {
      safe += "\xE2\x81\xA0";
    }
  }
  return safe;
}

std::string clock_time(int64_t ms, char decimal_mark) {
  return fmt::format("{:02}:{:02}:{:02}{}{:03}", ms / 3600000, ms / 60000 % 60, ms / 1000 % 60,
                     decimal_mark, ms % 1000);
}

std::string lyric_time(int64_t ms) {
  return fmt::format("{:02}:{:02}.{:02}", ms / 60000, ms / 1000 % 60, ms / 10 % 100);
}

template <typename Spell>
std::string cue_text(const Cue& cue, Spell spell) {
  std::string text;
  for (const auto& line : cue.lines) {
    if (!text.empty()) text += '\n';
    for (const CueWord& word : line) {
      if (word.space_before && &word != &line.front()) text += ' ';
      text += spell(word);
    }
  }
  return text;
}

class CueWriter : public Writer {
 public:
  explicit CueWriter(const SubtitleOptions& options) : shaper_(options) {}

  std::string add(const Segment& segment) final { return write(shaper_.add(segment), false); }
  std::string finish(const Transcript& summary) final {
    return write(shaper_.finish(summary.duration), true);
  }

 private:
  virtual std::string write(const std::vector<Cue>& cues, bool last) = 0;

  SubtitleShaper shaper_;
};

class BlockWriter final : public CueWriter {
 public:
  BlockWriter(bool vtt, const OutputOptions& options)
      : CueWriter(options.subtitles),
        vtt_(vtt),
        highlight_(options.highlight_words),
        header_(vtt ? "WEBVTT\n\n" : "") {}

 private:
  struct Showing {
    int64_t start_ms;
    int64_t end_ms;
    std::string text;
  };

  std::string write(const std::vector<Cue>& cues, bool last) override {
    std::string file = std::exchange(header_, {});
    for (const Cue& cue : cues) {
      file += take_until(cue.start_ms);
      show(cue);
    }
    return last ? file + take_until(INT64_MAX) : file;
  }

  // A highlighted cue is shown once for each word, and another speaker's may start in between.
  void show(const Cue& cue) {
    int64_t start = cue.start_ms;
    const CueWord* current = nullptr;
    const auto show_until = [&](int64_t end) {
      if (current && end <= start) return;
      pending_.insert(std::ranges::upper_bound(pending_, start, {}, &Showing::start_ms),
                      {start, end, text(cue, current)});
      start = end;
    };
    if (highlight_) {
      for (const auto& line : cue.lines) {
        for (const CueWord& word : line) {
          if (current) show_until(std::min(word.start_ms, cue.end_ms));
          current = &word;
        }
      }
    }
    show_until(cue.end_ms);
  }

  std::string take_until(int64_t ms) {
    const char mark = vtt_ ? '.' : ',';
    std::string file;
    auto next = pending_.begin();
    for (; next != pending_.end() && next->start_ms <= ms; ++next) {
      if (!vtt_) file += fmt::format("{}\n", ++count_);
      file += fmt::format("{} --> {}\n{}\n\n", clock_time(next->start_ms, mark),
                          clock_time(next->end_ms, mark), next->text);
    }
    pending_.erase(pending_.begin(), next);
    return file;
  }

  [[nodiscard]] std::string escape(std::string_view raw) const {
    return vtt_ ? escape_vtt(raw) : defuse(raw, "<{\\");
  }

  [[nodiscard]] std::string text(const Cue& cue, const CueWord* current) const {
    std::string body = cue_text(cue, [&](const CueWord& word) {
      return &word == current ? "<u>" + escape(word.text) + "</u>" : escape(word.text);
    });
    if (cue.speaker.empty()) return body;
    return (vtt_ ? "<v " + escape(cue.speaker) + ">" : escape(cue.speaker) + ": ") + body;
  }

  bool vtt_;
  bool highlight_;
  std::string header_;  // Until it is written.
  std::vector<Showing> pending_;
  size_t count_ = 0;
};

// A line stays until the next one, so an empty line marks each pause.
class LyricWriter final : public CueWriter {
 public:
  LyricWriter(const SubtitleOptions& options, bool highlight)
      : CueWriter(options), highlight_(highlight) {}

 private:
  std::string write(const std::vector<Cue>& cues, bool last) override {
    std::string file;
    for (const Cue& cue : cues) {
      if (shown_until_ && *shown_until_ < cue.start_ms) file += blank_line();
      file += fmt::format("[{}]", lyric_time(cue.start_ms));
      if (!cue.speaker.empty()) file += defuse(cue.speaker, "<[") + ": ";
      file += cue_text(cue, [&](const CueWord& word) {
        const int64_t start = std::min(word.start_ms, cue.end_ms);
        return (highlight_ ? "<" + lyric_time(start) + ">" : "") + defuse(word.text, "<[");
      });
      file += '\n';
      shown_until_ = std::max(shown_until_.value_or(0), cue.end_ms);
    }
    return last && shown_until_ ? file + blank_line() : file;
  }

  [[nodiscard]] std::string blank_line() const {
    return fmt::format("[{}]\n", lyric_time(*shown_until_));
  }

  bool highlight_;
  std::optional<int64_t> shown_until_;
};

}  // namespace

std::unique_ptr<Writer> subtitle_writer(Format format, const OutputOptions& options) {
  if (format != Format::lrc) return std::make_unique<BlockWriter>(format == Format::vtt, options);
  SubtitleOptions one_line = options.subtitles;
  one_line.max_line_count = 1;
  return std::make_unique<LyricWriter>(one_line, options.highlight_words);
}

}  // namespace harken::output
