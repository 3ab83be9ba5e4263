#include "models/whisper/files/catalogue.h"

namespace harken::whisper {

ModelConfig KnownModel::shape() const {
  return {.name = std::string(name),
          .width = width,
          .hidden = 4 * width,
          .encoder_layers = encoder_layers,
          .decoder_layers = decoder_layers,
          .mel_bins = vocabulary == v3_vocabulary ? 128 : 80,
          .vocabulary = vocabulary};
}

std::span<const KnownModel> known_models() {
  // clang-format off
  static const std::vector<KnownModel> models = {
      {"tiny", "openai/whisper-tiny", 384, 4, 4, multilingual_vocabulary, {{2, 2}, {3, 0}, {3, 2},
        {3, 3}, {3, 4}, {3, 5}}},
      {"tiny.en", "openai/whisper-tiny.en", 384, 4, 4, english_vocabulary, {{1, 0}, {2, 0}, {2, 5},
        {3, 0}, {3, 1}, {3, 2}, {3, 3}, {3, 4}}},
      {"base", "openai/whisper-base", 512, 6, 6, multilingual_vocabulary, {{3, 1}, {4, 2}, {4, 3},
        {4, 7}, {5, 1}, {5, 2}, {5, 4}, {5, 6}}},
      {"base.en", "openai/whisper-base.en", 512, 6, 6, english_vocabulary, {{3, 3}, {4, 7}, {5, 1},
        {5, 5}, {5, 7}}},
      {"small", "openai/whisper-small", 768, 12, 12, multilingual_vocabulary, {{5, 3}, {5, 9},
        {8, 0}, {8, 4}, {8, 7}, {8, 8}, {9, 0}, {9, 7}, {9, 9}, {10, 5}}},
      {"small.en", "openai/whisper-small.en", 768, 12, 12, english_vocabulary, {{6, 6}, {7, 0},
        {7, 3}, {7, 8}, {8, 2}, {8, 5}, {8, 7}, {9, 0}, {9, 4}, {9, 8}, {9, 10}, {10, 0}, {10, 1},
        {10, 2}, {10, 3}, {10, 6}, {10, 11}, {11, 2}, {11, 4}}},
      {"medium", "openai/whisper-medium", 1024, 24, 24, multilingual_vocabulary, {{13, 15}, {15, 4},
        {15, 15}, {16, 1}, {20, 0}, {23, 4}}},
      {"medium.en", "openai/whisper-medium.en", 1024, 24, 24, english_vocabulary, {{11, 4}, {14, 1},
        {14, 12}, {14, 14}, {15, 4}, {16, 0}, {16, 4}, {16, 9}, {17, 12}, {17, 14}, {18, 7},
        {18, 10}, {18, 15}, {20, 0}, {20, 3}, {20, 9}, {20, 14}, {21, 12}}},
      {"large-v1", "openai/whisper-large", 1280, 32, 32, multilingual_vocabulary, {{9, 19}, {11, 2},
        {11, 4}, {11, 17}, {22, 7}, {22, 11}, {22, 17}, {23, 2}, {23, 15}}},
      {"large-v2", "openai/whisper-large-v2", 1280, 32, 32, multilingual_vocabulary, {{10, 12},
        {13, 17}, {16, 11}, {16, 12}, {16, 13}, {17, 15}, {17, 16}, {18, 4}, {18, 11}, {18, 19},
        {19, 11}, {21, 2}, {21, 3}, {22, 3}, {22, 9}, {22, 12}, {23, 5}, {23, 7}, {23, 13}, {25, 5},
        {26, 1}, {26, 12}, {27, 15}}},
      {"large-v3", "openai/whisper-large-v3", 1280, 32, 32, v3_vocabulary, {{7, 0}, {10, 17},
        {12, 18}, {13, 12}, {16, 1}, {17, 14}, {19, 11}, {21, 4}, {24, 1}, {25, 6}}},
      {"turbo", "openai/whisper-large-v3-turbo", 1280, 32, 4, v3_vocabulary, {{2, 4}, {2, 11},
        {3, 3}, {3, 6}, {3, 11}, {3, 14}}},
      {"distil-small.en", "distil-whisper/distil-small.en", 768, 12, 4, english_vocabulary},
      {"distil-medium.en", "distil-whisper/distil-medium.en", 1024, 24, 2, english_vocabulary},
      {"distil-large-v2", "distil-whisper/distil-large-v2", 1280, 32, 2, multilingual_vocabulary},
      {"distil-large-v3", "distil-whisper/distil-large-v3", 1280, 32, 2, v3_vocabulary},
      {"distil-large-v3.5", "distil-whisper/distil-large-v3.5", 1280, 32, 2, v3_vocabulary},
  };
  // clang-format on
  return models;
}

}  // namespace harken::whisper
