// SRT, WebVTT and LRC.
#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <utility>

#include "base/subtitle_text.h"
#include "harken/error.h"
#include "output/dialogue.h"
#include "output/direction.h"
#include "output/markup.h"
#include "output/shaper.h"
#include "output/text.h"
#include "output/writers.h"

namespace harken::output {
namespace {

// Every cue repeats its speaker, and every highlight its cue, so a transcript's size does not bound
// that of its subtitles. A day of speech with highlights takes 30 MB.
constexpr size_t max_subtitle_bytes = 250'000'000;

using base::clock_time, base::defuse, base::escape_vtt, base::lyric_time;

// `label` opens the first line.
template <typename Spell>
std::string cue_text(const Cue& cue, std::string label, Spell spell,
                     std::string (*direct)(std::string, bool) = directed) {
  std::string text;
  for (const auto& words : cue.lines) {
    std::string line = std::exchange(label, {});
    for (const CueWord& word : words) {
      if (word.space_before && &word != &words.front()) line += ' ';
      line += spell(word);
    }
    if (!text.empty()) text += '\n';
    text += direct(std::move(line), cue.right_to_left);
  }
  return text;
}

// After a position, which players look for at the start, and within a right-to-left line.
size_t place_of_label(std::string_view srt) {
  constexpr std::string_view embedding = "\xE2\x80\xAB";
  const size_t at = srt.starts_with("{\\") ? srt.find('}') + 1 : 0;
  return at + (srt.substr(at).starts_with(embedding) ? embedding.size() : 0);
}

class CueWriter : public Writer {
 public:
  explicit CueWriter(const OutputOptions& options)
      : shaper_(options.subtitles,
                [this](Cue cue) { dialogue_ ? dialogue_->add(std::move(cue)) : write(cue); }),
        on_warning_(options.on_warning) {
    if (options.dialogue)
      dialogue_.emplace(options.subtitles, [this](const Cue& cue) { write(cue); });
  }

  std::string add(const Segment& segment) final {
    shaper_.add(segment);
    return std::exchange(file_, {});
  }

  std::string finish(const Transcript& summary) final {
    shaper_.finish(summary.duration);
    if (dialogue_) dialogue_->finish();
    close();
    if (on_warning_) std::ranges::for_each(shaper_.warnings(), on_warning_);
    return std::exchange(file_, {});
  }

  std::string render(const Transcript& transcript) {
    room_ = max_subtitle_bytes;
    shaper_.add_all(transcript);
    return finish(transcript);
  }

 protected:
  // Counts text that is going to be in the file.
  void claim(size_t bytes) {
    if (bytes > room_) {
      throw Error(ErrorCode::too_large,
                  fmt::format("the subtitles are past the limit of {} bytes; split the transcript",
                              max_subtitle_bytes));
    }
    room_ -= bytes;
  }

  void append(std::string_view text) { file_ += text; }

 private:
  virtual void write(const Cue& cue) = 0;
  virtual void close() = 0;

  Shaper shaper_;
  std::optional<Dialogue> dialogue_;
  std::function<void(const std::string&)> on_warning_;
  std::string file_;  // What has not been handed over yet.
  uint64_t room_ = std::numeric_limits<uint64_t>::max();
};

class BlockWriter final : public CueWriter {
 public:
  BlockWriter(bool vtt, const OutputOptions& options)
      : CueWriter(options), vtt_(vtt), highlight_(options.highlight_words) {
    if (vtt) append("WEBVTT\n\n");
  }

 private:
  // A highlighted cue is shown once for each word, and another cue may start in between.
  void write(const Cue& cue) override {
    write_until(cue.start_ms);
    int64_t start = cue.start_ms;
    const CueWord* current = nullptr;
    const auto show_until = [&](int64_t end) {
      if (current && end <= start) return;
      const char mark = vtt_ ? '.' : ',';
      std::string block =
          fmt::format("{} --> {}{}\n{}\n\n", clock_time(start, mark), clock_time(end, mark),
                      vtt_ ? vtt_settings(cue) : "", text(cue, current));
      claim(block.size());
      pending_.emplace(start, std::move(block));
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

  void close() override { write_until(never); }

  void write_until(int64_t ms) {
    for (; !pending_.empty() && pending_.begin()->first <= ms; pending_.erase(pending_.begin())) {
      if (!vtt_) append(fmt::format("{}\n", ++count_));
      append(pending_.begin()->second);
    }
  }

  [[nodiscard]] std::string escape(std::string_view raw) const {
    return vtt_ ? escape_vtt(raw) : defuse(raw, "<{\\");
  }

  [[nodiscard]] std::string text(const Cue& cue, const CueWord* current) const {
    const auto spell = [&](const CueWord& word) {
      return &word == current ? "<u>" + escape(word.text) + "</u>" : escape(word.text);
    };
    const std::string name = escape(cue.speaker);
    if (!cue.markup.empty() && !highlight_) {
      std::string kept =
          respelled(cue.markup, vtt_, [this](std::string_view raw) { return escape(raw); });
      if (name.empty() || shows_speaker(cue.markup, cue.speaker)) return kept;
      return vtt_ ? "<v " + name + ">" + kept : kept.insert(place_of_label(kept), name + ": ");
    }
    if (vtt_) return (name.empty() ? "" : "<v " + name + ">") + cue_text(cue, "", spell);
    return cue_text(cue, name.empty() ? "" : name + ": ", spell, directed_around_tag);
  }

  bool vtt_;
  bool highlight_;
  std::multimap<int64_t, std::string> pending_;  // Blocks, by their starts.
  size_t count_ = 0;
};

// A line stays until the next one, so an empty line marks each pause.
class LyricWriter final : public CueWriter {
 public:
  explicit LyricWriter(const OutputOptions& options)
      : CueWriter(options), highlight_(options.highlight_words) {}

 private:
  void write(const Cue& cue) override {
    if (shown_until_ && *shown_until_ < cue.start_ms) close();
    const auto spell = [&](const CueWord& word) {
      const int64_t start = std::min(word.start_ms, cue.end_ms);
      return (highlight_ ? "<" + lyric_time(start) + ">" : "") + defuse(word.text, "<[");
    };
    const std::string label = cue.speaker.empty() ? "" : defuse(cue.speaker, "<[") + ": ";
    write_line(cue.start_ms, cue_text(cue, label, spell));
    shown_until_ = cue.end_ms;
  }

  void close() override {
    if (shown_until_) write_line(*shown_until_, "");
  }

  void write_line(int64_t ms, std::string_view text) {
    const std::string line = fmt::format("[{}]{}\n", lyric_time(ms), text);
    claim(line.size());
    append(line);
  }

  bool highlight_;
  std::optional<int64_t> shown_until_;
};

std::unique_ptr<CueWriter> cue_writer(Format format, const OutputOptions& options) {
  if (format != Format::lrc) return std::make_unique<BlockWriter>(format == Format::vtt, options);
  OutputOptions one_line = options;
  one_line.subtitles.max_line_count = 1;
  return std::make_unique<LyricWriter>(one_line);
}

}  // namespace

std::unique_ptr<Writer> subtitle_writer(Format format, const OutputOptions& options) {
  return cue_writer(format, options);
}

std::string render_subtitles(const Transcript& transcript, Format format,
                             const OutputOptions& options) {
  return cue_writer(format, options)->render(transcript);
}

}  // namespace harken::output
