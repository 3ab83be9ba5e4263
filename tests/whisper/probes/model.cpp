// Shows the tokenizer to the tests that compare it with OpenAI's.
//
//   model_probe MODEL < TEXTS
//
// Prints lines of numbers: the special tokens in order, the suppressed tokens, those suppressed
// first, and then the tokens of each zero-terminated text.
#include <iostream>

#include "models/whisper/files/checkpoint.h"
#include "whisper/open.h"

namespace {

void print(const std::vector<int>& tokens) {
  for (const int token : tokens) std::cout << token << ' ';
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: model_probe MODEL < TEXTS\n";
    return 2;
  }
  const auto checkpoint = harken::whisper::open_checkpoint(argv[1]);
  const auto tokenizer = checkpoint->tokenizer();
  const harken::whisper::SpecialTokens& ids = tokenizer->special();
  print({ids.end, ids.start, ids.first_language, ids.language_count, ids.translate, ids.transcribe,
         ids.start_of_lm, ids.previous, ids.no_speech, ids.no_timestamps, ids.first_timestamp});
  print(checkpoint->config().suppressed);
  print(checkpoint->config().suppressed_first);
  for (std::string text; std::getline(std::cin, text, '\0');) {
    const std::vector<int> tokens = tokenizer->encode(text);
    if (tokenizer->decode(tokens) != text) throw std::runtime_error("decoding changed " + text);
    print(tokens);
  }
} catch (const std::exception& error) {
  std::cerr << "model_probe: " << error.what() << '\n';
  return 1;
}
