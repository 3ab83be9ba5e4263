#include "models/whisper/files/converted.h"

#include "checkpoint/converted.h"
#include "models/whisper/files/description.h"
#include "models/whisper/files/stored.h"

namespace harken::whisper {
namespace {

using checkpoint::list_view;
using kernels::WeightFormat;

constexpr std::pair<const char*, int ModelConfig::*> sizes[] = {
    {"width", &ModelConfig::width},
    {"hidden", &ModelConfig::hidden},
    {"encoder_layers", &ModelConfig::encoder_layers},
    {"decoder_layers", &ModelConfig::decoder_layers},
    {"mel_bins", &ModelConfig::mel_bins},
    {"vocabulary", &ModelConfig::vocabulary},
};

void add_tokens(checkpoint::SafetensorsWriter& writer, const ModelConfig& config,
                const Tokenizer& tokenizer) {
  std::vector<int> heads;
  for (const auto& [layer, head] : config.alignment_heads) heads.insert(heads.end(), {layer, head});
  writer.add("alignment_heads", list_view<int>("I32", heads));
  writer.add("tokens.suppressed", list_view<int>("I32", config.suppressed));
  writer.add("tokens.suppressed_first", list_view<int>("I32", config.suppressed_first));
  std::vector<std::string> pieces(tokenizer.special().end);
  for (int token = 0; token < std::ssize(pieces); ++token) pieces[token] = tokenizer.piece(token);
  checkpoint::add_pieces(writer, pieces);
}

// Other matrices are stacked or rearranged as they load. The decoder's are read at every step, and
// so are worth copying to huge pages.
bool is_used_in_place(const std::string& name) {
  return name.starts_with("encoder.layers.") &&
         (name.ends_with("fc1.weight") || name.ends_with("fc2.weight") ||
          name.ends_with("out_proj.weight"));
}

}  // namespace

bool is_converted(const checkpoint::Safetensors& contents) {
  return contents.metadata().contains(checkpoint::version_key);
}

std::unique_ptr<Checkpoint> open_converted(const std::shared_ptr<const base::MappedFile>& file,
                                           const checkpoint::Safetensors& contents,
                                           const std::string& name) {
  const checkpoint::ConvertedReader reader(contents, name);
  Stated stated{.shape = {.name = name, .synthetic = reader.number("synthetic") != 0},
                .pieces = reader.pieces(),
                .no_timestamps = reader.number("no_timestamps"),
                .suppressed = reader.integers("tokens.suppressed"),
                .suppressed_first = reader.integers("tokens.suppressed_first")};
  for (const auto& [key, field] : sizes) stated.shape.*field = reader.number(key);
  // Files from before these two fields lack them.
  const checkpoint::Metadata& metadata = contents.metadata();
  if (metadata.contains("language")) stated.language = metadata.at("language");
  if (metadata.contains("translates")) stated.translates = reader.number("translates") != 0;
  const std::vector<int> heads = reader.integers("alignment_heads");
  for (size_t i = 0; i + 1 < heads.size(); i += 2) {
    stated.alignment_heads.emplace_back(heads[i], heads[i + 1]);
  }

  return stored_checkpoint(std::move(stated), reader.tensors(file));
}

void write_converted(const Checkpoint& checkpoint, WeightFormat format,
                     const std::filesystem::path& output, const kernels::Device* device) {
  const ModelConfig& config = checkpoint.config();
  const std::vector<TensorShape> shapes = tensor_shapes(config);
  checkpoint::SafetensorsWriter writer(output, shapes.size() * checkpoint::header_bytes_per_tensor);
  for (const auto& [name, rows, columns] : shapes) {
    if (rows == 0) {
      writer.add(name, list_view<float>("F32", checkpoint.floats(name, columns)));
    } else {
      const kernels::HostMatrix matrix =
          convert(checkpoint.matrix(name, rows, columns), format_for(name, format));
      const bool in_place = device != nullptr && is_used_in_place(name);
      add_matrix(writer, name, in_place ? device->reorder(matrix) : matrix);
    }
  }
  const std::shared_ptr<const Tokenizer> tokenizer = checkpoint.tokenizer();
  add_tokens(writer, config, *tokenizer);

  checkpoint::Metadata metadata = {
      {checkpoint::version_key, std::to_string(checkpoint::converted_version)},
      {"synthetic", config.synthetic ? "1" : "0"},
      {"no_timestamps", std::to_string(tokenizer->special().no_timestamps)}};
  for (const auto& [key, field] : sizes) metadata[key] = std::to_string(config.*field);
  metadata["translates"] = std::to_string(static_cast<int>(config.translates));
  if (!config.language.empty()) metadata["language"] = config.language;
  writer.commit(metadata);
}

}  // namespace harken::whisper
