#include "models/parakeet/checkpoint.h"

#include "base/text_file.h"
#include "checkpoint/converted.h"
#include "checkpoint/folder.h"
#include "checkpoint/random.h"
#include "checkpoint/settings.h"
#include "hub/hub.h"
#include "models/parakeet/languages.h"
#include "models/parakeet/layout.h"

namespace harken::parakeet {
namespace fs = std::filesystem;
namespace {

using checkpoint::bad_model;
using checkpoint::Settings;
namespace limits = checkpoint::model_limits;

constexpr const char* family_key = "family";
constexpr const char* family_name = "parakeet";
constexpr std::string_view word_mark = "▁";

struct Size {
  const char* key;  // In a converted file.
  int Config::* field;
  int least, most, multiple = 1;
};

constexpr Size sizes[] = {{"mel_bins", &Config::mel_bins, 8, limits::mel_bins, 8},
                          {"channels", &Config::channels, 8, 1024, 8},
                          {"width", &Config::width, 8, limits::width, 8},
                          {"hidden", &Config::hidden, 1, 4 * limits::width},
                          {"layers", &Config::layers, 1, limits::layers},
                          {"heads", &Config::heads, 1, limits::width},
                          {"taps", &Config::taps, 1, 63},
                          {"predictor_width", &Config::predictor_width, 8, limits::width, 8},
                          {"predictor_layers", &Config::predictor_layers, 1, 8},
                          {"vocabulary", &Config::vocabulary, 2, limits::vocabulary},
                          {"most_symbols", &Config::most_symbols, 1, 100},
                          {"linear_bias", &Config::linear_bias, 0, 1},
                          {"convolution_bias", &Config::convolution_bias, 0, 1},
                          {"scales_input", &Config::scales_input, 0, 1}};

void check_sizes(const Config& config) {
  for (const auto& [key, field, least, most, multiple] : sizes) {
    if (config.*field >= least && config.*field <= most && config.*field % multiple == 0) continue;
    bad_model("{} has {} of {}; Harken runs multiples of {} from {} to {}", config.name, key,
              config.*field, multiple, least, most);
  }
  if (config.width % (8 * config.heads) != 0 || config.width > 128 * config.heads ||
      config.taps % 2 == 0) {
    bad_model("{} needs heads that are a multiple of 8 wide, up to 128, and an odd number of taps",
              config.name);
  }
  const auto odd = [](int frames) { return frames < 0 || frames > 100; };
  if (config.durations.empty() || config.durations.size() > 32 ||
      std::ranges::any_of(config.durations, odd)) {
    bad_model("{} needs 1 to 32 durations, each of 0 to 100 frames", config.name);
  }
}

void check_pieces(const Config& config) {
  const auto unfit = [](const std::string& piece) {
    return piece.empty() || piece.size() > limits::token_bytes ||
           base::whole_characters(piece) != piece;
  };
  if (std::ssize(config.pieces) != config.blank() || std::ranges::any_of(config.pieces, unfit)) {
    bad_model("{} is damaged: its tokenizer does not have the {} tokens of its configuration",
              config.name, config.blank());
  }
}

std::vector<std::string> read_pieces(const fs::path& folder, const Config& config) {
  if (!checkpoint::has(folder, tokenizer_file)) {
    bad_model("{} lacks {}; copy it from the model that it was trained from", config.name,
              tokenizer_file);
  }
  using Ids = std::map<std::string, int>;
  const Ids ids = Settings(folder / tokenizer_file, limits::vocabulary_file_bytes)
                      .section("model")
                      .find<Ids>("vocab")
                      .value_or(Ids());
  std::vector<std::string> pieces(config.blank());
  for (const auto& [piece, id] : ids) {
    if (id < 0 || id >= config.blank()) continue;
    pieces[id] = piece.starts_with(word_mark) ? " " + piece.substr(word_mark.size()) : piece;
  }
  return pieces;
}

bool is_converted(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;
  const base::MappedFile file(path);
  const checkpoint::Metadata metadata =
      checkpoint::Safetensors(file.bytes(), base::path_text(path)).metadata();
  return metadata.contains(checkpoint::version_key) && metadata.contains(family_key) &&
         metadata.at(family_key) == family_name;
}

// The folder of a model that is not converted, and the names of its weights there.
std::pair<fs::path, std::vector<std::string>> locate(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return {path, checkpoint::weight_files(path)};
  return {path.has_parent_path() ? path.parent_path() : ".", {base::path_text(path.filename())}};
}

Checkpoint checked(Config config, checkpoint::StoredTensors tensors, bool arranged) {
  check_pieces(config);
  config.languages = languages_of(config.pieces);
  auto mapped =
      std::make_unique<checkpoint::MappedTensors>(std::move(tensors), config.name, "Parakeet");
  auto format = kernels::WeightFormat::f32;
  for (const Entry& entry : entries_of(config)) {
    if (!arranged && entry.recipe) continue;
    format = std::max(format, mapped->format(entry.name, entry.rows, entry.columns));
  }
  return {std::move(config), std::move(mapped), arranged, format};
}

Checkpoint open_converted(const fs::path& path, const std::string& name) {
  const auto file = std::make_shared<const base::MappedFile>(path);
  const checkpoint::Safetensors contents(file->bytes(), name);
  const checkpoint::ConvertedReader reader(contents, name);
  Config config{.name = name, .durations = reader.integers("durations"), .pieces = reader.pieces()};
  for (const Size& size : sizes) config.*size.field = reader.number(size.key);
  check_sizes(config);
  return checked(std::move(config), reader.tensors(file), true);
}

}  // namespace

bool is_parakeet(const fs::path& path) {
  try {
    std::error_code ignored;
    if (is_converted(path)) return true;
    if (!fs::is_directory(path, ignored) && path.filename() != checkpoint::weights_file)
      return false;
    const Settings settings(locate(path).first / hub::config_file);
    return settings.find<std::string>("model_type").value_or("").starts_with(family_name);
  } catch (const Error&) {
    return false;
  }
}

// Where a key is absent, transformers' own default applies.
Config read_config(const fs::path& folder, const std::string& name) {
  const Settings model(folder / hub::config_file);
  const Settings encoder = model.section("encoder_config");
  const auto size = [](const Settings& from, const char* key, int absent) {
    return from.find<int>(key).value_or(absent);
  };
  const auto flag = [&](const char* key) { return encoder.find<bool>(key).value_or(true) ? 1 : 0; };
  if (const auto type = model.find<std::string>("model_type"); type != "parakeet_tdt") {
    bad_model("{} is of type '{}', and Harken runs only parakeet_tdt", name, type.value_or(""));
  }
  Config config{.name = name,
                .mel_bins = size(encoder, "num_mel_bins", 80),
                .channels = size(encoder, "subsampling_conv_channels", 256),
                .width = size(encoder, "hidden_size", 1024),
                .hidden = size(encoder, "intermediate_size", 4096),
                .layers = size(encoder, "num_hidden_layers", 24),
                .heads = size(encoder, "num_attention_heads", 8),
                .taps = size(encoder, "conv_kernel_size", 9),
                .predictor_width = size(model, "decoder_hidden_size", 640),
                .predictor_layers = size(model, "num_decoder_layers", 2),
                .vocabulary = size(model, "vocab_size", 8193),
                .most_symbols = size(model, "max_symbols_per_step", 10),
                .linear_bias = flag("attention_bias"),
                .convolution_bias = flag("convolution_bias"),
                .scales_input = flag("scale_input")};
  config.durations = model.find<std::vector<int>>("durations").value_or(config.durations);
  check_sizes(config);
  if (encoder.find<std::string>("hidden_act").value_or("silu") != "silu" ||
      model.find<std::string>("hidden_act").value_or("relu") != "relu" ||
      size(encoder, "subsampling_factor", 8) != 8 ||
      size(encoder, "subsampling_conv_kernel_size", 3) != 3 ||
      size(encoder, "subsampling_conv_stride", 2) != 2 ||
      size(encoder, "num_key_value_heads", config.heads) != config.heads ||
      size(model, "blank_token_id", 8192) != config.blank()) {
    bad_model("{} departs from Parakeet in its activations, subsampling, heads or blank", name);
  }
  return config;
}

std::vector<fs::path> model_files(const fs::path& path) {
  if (is_converted(path)) return {path};
  auto [folder, names] = locate(path);
  names.insert(names.end(), {hub::config_file, tokenizer_file});
  std::vector<fs::path> paths;
  for (const std::string& name : names) {
    if (!checkpoint::has(folder, name)) return {};
    paths.push_back(folder / base::text_path(name));
  }
  return paths;
}

Checkpoint open_checkpoint(const fs::path& path, const std::string& name) {
  if (is_converted(path)) return open_converted(path, name);
  const auto [folder, weights] = locate(path);
  Config config = read_config(folder, name);
  config.pieces = read_pieces(folder, config);
  return checked(std::move(config), checkpoint::map_tensors(folder, weights, name), false);
}

Checkpoint synthetic_checkpoint(const std::string& name) {
  Config config{.name = name};
  for (int word = 0; word < config.blank(); ++word)
    config.pieces.push_back(fmt::format(" w{}", word));
  auto tensors = checkpoint::random_tensors(config.width, config.hidden);
  return {std::move(config), std::move(tensors), true, kernels::WeightFormat::f16};
}

void write_converted(const Checkpoint& checkpoint, kernels::WeightFormat format,
                     const fs::path& output, const kernels::Device* device) {
  const Config& config = checkpoint.config;
  const std::vector<Entry> entries = entries_of(config);
  checkpoint::SafetensorsWriter writer(output,
                                       entries.size() * checkpoint::header_bytes_per_tensor);
  for (const Entry& entry : entries) {
    if (entry.rows == 0) {
      writer.add(entry.name, checkpoint::list_view<float>("F32", entry.floats(checkpoint)));
    } else {
      const kernels::HostMatrix matrix = entry.matrix(checkpoint, format);
      add_matrix(writer, entry.name, device != nullptr ? device->reorder(matrix) : matrix);
    }
  }
  writer.add("durations", checkpoint::list_view<int>("I32", config.durations));
  add_pieces(writer, config.pieces);
  checkpoint::Metadata metadata{
      {checkpoint::version_key, std::to_string(checkpoint::converted_version)},
      {family_key, family_name}};
  for (const Size& size : sizes) metadata[size.key] = std::to_string(config.*size.field);
  writer.commit(metadata);
}

}  // namespace harken::parakeet
