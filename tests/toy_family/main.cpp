// A family that is as unlike Whisper as can be: windows of 12 s, no prompt, no special tokens, and
// a transducer's loop that takes one frame a step. Its model is a file named *.toy that holds a
// word, which it writes for every half second of sound.
#include "audio/levels.h"
#include "base/text_file.h"
#include "cli/commands.h"
#include "engine/families.h"

namespace harken::toy {
namespace {

namespace fs = std::filesystem;
constexpr double longest_window = 12, frame_seconds = 0.5;

struct Window final : runtime::Work {
  using Work::Work;
  [[nodiscard]] bool done() const override { return encoded && frame == levels.size(); }
  [[nodiscard]] runtime::Heard heard() const override {
    runtime::Heard heard{.aligned = true, .language = "en"};
    if (!words.empty())
      heard.phrases = {{words, {words.front().span.start, words.back().span.end}, true}};
    return heard;
  }

  bool encoded = false;
  std::vector<float> levels;
  size_t frame = 0;
  std::vector<runtime::Token> words;
};

class Loaded final : public runtime::Model {
 public:
  explicit Loaded(std::string word) : word_(std::move(word)) {}
  [[nodiscard]] runtime::Limits limits() const override { return {.batch = 3}; }

  [[nodiscard]] std::shared_ptr<runtime::Work> begin(runtime::Request request) const override {
    const auto window = std::make_shared<Window>(std::move(request));
    if (window->seconds > longest_window || !window->request.prefix.empty()) {
      throw Error(ErrorCode::invalid_argument, "a request went past the toy's traits");
    }
    return window;
  }

  void encode(std::span<runtime::Work* const> windows) override {
    for (runtime::Work* work : windows) {
      auto& window = static_cast<Window&>(*work);
      window.levels = audio::levels(window.request.samples, sample_rate / 2);
      window.encoded = true;
    }
  }

  bool step(std::span<runtime::Work* const> windows) override {
    for (runtime::Work* work : windows) {
      auto& window = static_cast<Window&>(*work);
      if (window.over()) continue;
      const double start = frame_seconds * static_cast<double>(window.frame);
      const runtime::Span span{start, std::min(start + frame_seconds, window.seconds)};
      if (window.levels[window.frame++] > 0.01F)
        window.words.push_back({0, " " + word_, -0.1F, span});
    }
    return true;
  }

 private:
  std::string word_;
};

class Stored final : public runtime::StoredModel {
 public:
  explicit Stored(const fs::path& path) : word_(base::read_text_file(path, 100)) {}
  [[nodiscard]] runtime::Traits traits() const override {
    return {.name = "toy", .longest_window = longest_window, .languages = {"en"}, .vocabulary = 1};
  }
  [[nodiscard]] kernels::WeightFormat format() const override { return {}; }
  [[nodiscard]] size_t least_bytes(kernels::WeightFormat, int) const override { return 0; }
  [[nodiscard]] std::unique_ptr<runtime::Model> load(const kernels::Device&,
                                                     const runtime::LoadOptions&) const override {
    return std::make_unique<Loaded>(word_);
  }
  void convert(kernels::WeightFormat, const fs::path&) const override {
    throw Error(ErrorCode::invalid_argument, "a toy has no weights to convert");
  }

 private:
  std::string word_;
};

class Family final : public runtime::Family {
  [[nodiscard]] bool claims(const fs::path& path) const override {
    return path.extension() == ".toy";
  }
  [[nodiscard]] std::vector<fs::path> files(const fs::path& path) const override { return {path}; }
  [[nodiscard]] std::unique_ptr<runtime::StoredModel> open(const fs::path& path,
                                                           const std::string&) const override {
    return std::make_unique<Stored>(path);
  }
};

}  // namespace
}  // namespace harken::toy

int main(int argc, char** argv) {
  static const harken::toy::Family toy;
  harken::engine::add_family(toy);
  return harken::cli::run_program(argc, argv);
}
