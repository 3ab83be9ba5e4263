#include "models/whisper/files/description.h"

#include <algorithm>

#include "base/text.h"
#include "checkpoint/bad_model.h"
#include "checkpoint/limits.h"
#include "harken/languages.h"
#include "models/whisper/files/catalogue.h"

namespace harken::whisper {
namespace {

constexpr int audio_positions = 1500;
constexpr int text_positions = 448;
constexpr int timestamp_tokens = 1501;
constexpr int english_text_tokens = 50256;

void check_sizes(const ModelConfig& shape) {
  const auto check = [&](std::string_view what, int value, int limit) {
    if (value < 1 || value > limit) {
      checkpoint::bad_model("{}: its {} is {}, outside 1 to {}", shape.name, what, value, limit);
    }
  };
  check("width", shape.width, checkpoint::model_limits::width);
  check("MLP's width", shape.hidden, 4 * checkpoint::model_limits::width);
  check("number of encoder layers", shape.encoder_layers, checkpoint::model_limits::layers);
  check("number of decoder layers", shape.decoder_layers, checkpoint::model_limits::layers);
  check("number of mel bins", shape.mel_bins, checkpoint::model_limits::mel_bins);
  check("vocabulary size", shape.vocabulary, checkpoint::model_limits::vocabulary);
  if (shape.width % head_width != 0) {
    checkpoint::bad_model("{}: its width of {} is no multiple of {}", shape.name, shape.width,
                          head_width);
  }
}

// Special tokens always come in this order, so the text's end and one later id place them all.
SpecialTokens place_special_tokens(const Stated& stated) {
  const int vocabulary = stated.shape.vocabulary;
  const int end = static_cast<int>(stated.pieces.size());
  const int no_timestamps =
      std::clamp(stated.no_timestamps.value_or(vocabulary - timestamp_tokens - 1), 0, vocabulary);
  const SpecialTokens special{.end = end,
                              .start = end + 1,
                              .first_language = end + 2,
                              .language_count = no_timestamps - 5 - (end + 2),
                              .translate = no_timestamps - 5,
                              .transcribe = no_timestamps - 4,
                              .start_of_lm = no_timestamps - 3,
                              .previous = no_timestamps - 2,
                              .no_speech = no_timestamps - 1,
                              .no_timestamps = no_timestamps,
                              .first_timestamp = no_timestamps + 1};
  const auto known = std::ssize(languages());
  if (special.language_count < known - 1 || special.language_count > known ||
      special.first_timestamp + timestamp_tokens > vocabulary) {
    checkpoint::bad_model(
        "{}: {} text tokens in a vocabulary of {} is not Whisper's layout; its tokenizer may "
        "belong to another model",
        stated.shape.name, end, vocabulary);
  }
  return special;
}

// Tokens that would begin an annotation such as [MUSIC] or a speaker's tag.
std::vector<int> annotation_tokens(const Tokenizer& tokenizer) {
  std::vector<std::string> marks = {"「",  "」",  "『", "』", "<<", ">>",  "<<<", ">>>",
                                    "--",  "---", "-(", "-[", "('", "(\"", "((",  "))",
                                    "(((", ")))", "[[", "]]", "{{", "}}",  "♪♪",  "♪♪♪"};
  for (const char mark : std::string_view(R"("#()*+/:;<=>@[\]^_`{|}~)"))
    marks.emplace_back(1, mark);
  std::vector<int> tokens;
  for (const std::string& mark : marks) {
    for (const std::string& text : {mark, " " + mark}) {
      if (const auto encoded = tokenizer.encode(text); encoded.size() == 1) {
        tokens.push_back(encoded.front());
      }
    }
  }
  // For these, barring the first of several tokens bars nothing that is spoken.
  for (const std::string note : {"♩", "♪", "♫", "♬", "♭", "♮", "♯"}) {
    for (const std::string& text : {note, " " + note}) tokens.push_back(tokenizer.encode(text)[0]);
  }
  for (const char* text : {" -", " '"}) tokens.push_back(tokenizer.encode(text)[0]);
  return tokens;
}

void keep_distinct_within(std::vector<int>& tokens, int vocabulary) {
  std::erase_if(tokens, [&](int token) { return token < 0 || token >= vocabulary; });
  std::ranges::sort(tokens);
  tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
}

std::vector<int> suppressed_tokens(const Stated& stated, const Tokenizer& tokenizer) {
  const SpecialTokens& special = tokenizer.special();
  std::vector<int> tokens = stated.suppressed ? *stated.suppressed : annotation_tokens(tokenizer);
  std::erase(tokens, special.end);
  tokens.insert(tokens.end(), {special.start, special.translate, special.transcribe,
                               special.start_of_lm, special.previous, special.no_speech});
  // Tokens that a fine-tune added would pass for timestamps.
  const int vocabulary = stated.shape.vocabulary;
  for (int token = special.first_timestamp + timestamp_tokens; token < vocabulary; ++token) {
    tokens.push_back(token);
  }
  keep_distinct_within(tokens, vocabulary);
  return tokens;
}

std::vector<int> suppressed_first_tokens(const Stated& stated, const Tokenizer& tokenizer) {
  std::vector<int> tokens =
      stated.suppressed_first ? *stated.suppressed_first : tokenizer.encode(" ");
  tokens.push_back(tokenizer.special().end);
  keep_distinct_within(tokens, stated.shape.vocabulary);
  return tokens;
}

std::vector<std::pair<int, int>> alignment_heads(const Stated& stated) {
  const ModelConfig& shape = stated.shape;
  const int heads = shape.width / head_width;
  // Distilled models may carry their teacher's list, which names layers that they lack.
  const bool usable = std::ranges::all_of(stated.alignment_heads, [&](const auto& head) {
    return head.first >= 0 && head.first < shape.decoder_layers && head.second >= 0 &&
           head.second < heads;
  });
  const auto count = std::ssize(stated.alignment_heads);
  if (usable && count > 0 && count <= shape.decoder_layers * heads) return stated.alignment_heads;

  std::vector<std::pair<int, int>> chosen;
  for (const KnownModel& known : known_models()) {  // The later of large-v1 and large-v2 wins.
    if (known.width == shape.width && known.decoder_layers == shape.decoder_layers &&
        known.vocabulary == shape.vocabulary) {
      chosen = known.alignment_heads;
    }
  }
  if (!chosen.empty()) return chosen;
  for (int layer = shape.decoder_layers / 2; layer < shape.decoder_layers; ++layer) {
    for (int head = 0; head < heads; ++head) chosen.emplace_back(layer, head);
  }
  return chosen;
}

// Empty where it is none that the model knows.
std::string stated_language(std::string_view text, const SpecialTokens& special) {
  if (text.starts_with("<|") && text.ends_with("|>")) text = text.substr(2, text.size() - 4);
  try {
    const std::string code = language_code(text);
    const auto known = languages().first(special.language_count);
    return std::ranges::count(known, code, &Language::code) > 0 ? code : "";
  } catch (const Error&) {
    return {};
  }
}

// Turbo and Distil-Whisper, whose decoders are shortened, were trained to transcribe only. Turbo
// has a shape of its own. Distil-Whisper shares its shape with models that do translate, such as
// kotoba-whisper-bilingual, so only its name tells.
bool only_transcribes(const ModelConfig& shape) {
  if (shape.decoder_layers >= shape.encoder_layers) return false;
  const KnownModel& turbo = *std::ranges::find(known_models(), "turbo", &KnownModel::name);
  return (shape.encoder_layers == turbo.encoder_layers &&
          shape.decoder_layers == turbo.decoder_layers) ||
         base::lower_case(shape.name).find("distil-") != std::string::npos;
}

}  // namespace

Description describe(Stated stated) {
  check_sizes(stated.shape);
  const SpecialTokens special = place_special_tokens(stated);
  auto tokenizer = std::make_shared<const Tokenizer>(std::move(stated.pieces), special);
  ModelConfig config = stated.shape;
  config.multilingual = special.end != english_text_tokens;
  config.translates = config.multilingual && stated.translates.value_or(!only_transcribes(config));
  if (config.multilingual) config.language = stated_language(stated.language, special);
  config.suppressed = suppressed_tokens(stated, *tokenizer);
  config.suppressed_first = suppressed_first_tokens(stated, *tokenizer);
  config.alignment_heads = alignment_heads(stated);
  return {std::move(config), std::move(tokenizer)};
}

void check_fixed_sizes(const ModelConfig& shape, const FixedSizes& sizes) {
  check_sizes(shape);
  const auto check = [&](std::string_view what, int value, int expected) {
    if (value != expected) {
      checkpoint::bad_model("{} has {} {} where Whisper has {}", shape.name, value, what, expected);
    }
  };
  check("encoder heads", sizes.encoder_heads, shape.width / head_width);
  check("decoder heads", sizes.decoder_heads, shape.width / head_width);
  check("columns in the decoder's MLP", sizes.decoder_hidden, shape.hidden);
  check("audio positions", sizes.audio_positions, audio_positions);
  check("text positions", sizes.text_positions, text_positions);
}

int text_token_count(int vocabulary) {
  return vocabulary == english_vocabulary ? english_text_tokens : english_text_tokens + 1;
}

std::vector<TensorShape> tensor_shapes(const ModelConfig& config) {
  const int64_t width = config.width;
  std::vector<TensorShape> shapes;
  const auto norm = [&](const std::string& name) {
    shapes.push_back({name + ".weight", 0, width});
    shapes.push_back({name + ".bias", 0, width});
  };
  const auto linear = [&](const std::string& name, int64_t rows, int64_t columns) {
    shapes.push_back({name + ".weight", rows, columns});
    if (!name.ends_with("k_proj")) shapes.push_back({name + ".bias", 0, rows});
  };
  const auto attention = [&](const std::string& name) {
    norm(name + "_layer_norm");
    for (const char* part : {".q_proj", ".k_proj", ".v_proj", ".out_proj"}) {
      linear(name + part, width, width);
    }
  };
  const auto stack = [&](const std::string& name, int layers, int positions) {
    shapes.push_back({name + ".embed_positions.weight", 0, positions * width});
    for (int index = 0; index < layers; ++index) {
      const std::string layer = fmt::format("{}.layers.{}.", name, index);
      attention(layer + "self_attn");
      if (name == "decoder") attention(layer + "encoder_attn");
      norm(layer + "final_layer_norm");
      linear(layer + "fc1", config.hidden, width);
      linear(layer + "fc2", width, config.hidden);
    }
    norm(name + ".layer_norm");
  };
  linear("encoder.conv1", width, 3 * config.mel_bins);
  linear("encoder.conv2", width, 3 * width);
  stack("encoder", config.encoder_layers, audio_positions);
  shapes.push_back({"decoder.embed_tokens.weight", config.vocabulary, width});
  stack("decoder", config.decoder_layers, text_positions);
  return shapes;
}

kernels::WeightFormat format_for(const std::string& name, kernels::WeightFormat wanted) {
  using kernels::WeightFormat;
  if (name.starts_with("encoder.conv1")) return std::min(wanted, WeightFormat::f16);
  if (name.starts_with("encoder.conv2") || name.starts_with("decoder.embed_tokens")) {
    return std::min(wanted, WeightFormat::int8);
  }
  return wanted;
}

}  // namespace harken::whisper
