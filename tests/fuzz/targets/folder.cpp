// A model's configuration and tokenizer files beside fixed weights, and a text for its tokenizer.
// Zeros separate them.
#include "models/whisper/files/folder.h"

#include "checkpoint/folder.h"
#include "checkpoint/safetensors.h"
#include "model_use.h"

namespace harken::fuzz {
namespace {

std::filesystem::path save_weights() {
  std::filesystem::path path = scratch() / "weights.safetensors";
  checkpoint::SafetensorsWriter writer(path, 8192);
  for (const auto& [name, rows, columns] : whisper::tensor_shapes({.width = 64,
                                                                   .hidden = 64,
                                                                   .encoder_layers = 1,
                                                                   .decoder_layers = 1,
                                                                   .mel_bins = 80,
                                                                   .vocabulary = 1868})) {
    const std::vector<int64_t> shape{std::max<int64_t>(rows, 1), columns};
    const std::vector<std::byte> zeros(shape[0] * shape[1] * 2);
    writer.add(name, {"F16", shape, zeros});
  }
  writer.commit({});
  return path;
}

void check_round_trip(const whisper::Tokenizer& tokenizer, std::string_view text) {
  const std::string back = tokenizer.decode(tokenizer.encode(text));
  const bool ascii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
  require(ascii ? back == text : tokenizer.decode(tokenizer.encode(back)) == back,
          "valid text comes back from its tokens");
}

}  // namespace

void run(std::string_view input) {
  static const std::filesystem::path weights = save_weights();
  for (const char* name :
       {whisper::folder_files::config, whisper::folder_files::generation, checkpoint::index_file,
        whisper::folder_files::vocabulary, whisper::folder_files::tokenizer}) {
    save(name, take_part(input));
  }
  may_refuse(ErrorCode::bad_model, [&] {
    const bool sharded = std::filesystem::exists(scratch() / checkpoint::index_file);
    const auto model = whisper::open_folder(scratch(), "m", sharded ? "" : weights.filename());
    use(*model);
    check_round_trip(*model->tokenizer(), input);
  });
}

}  // namespace harken::fuzz
