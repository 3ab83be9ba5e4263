// Prints a recording's subtitles as they are found: subtitles FILE [MODEL]
#include <harken/engine.h>
#include <harken/output.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc < 2) {
    std::cerr << "usage: subtitles FILE [MODEL]\n";
    return 2;
  }
  const harken::Engine engine({.model = argc > 2 ? argv[2] : ""});
  const auto writer = harken::make_writer(harken::Format::srt);
  const harken::Observer observer{
      .on_segment = [&](const harken::Segment& segment) { std::cout << writer->add(segment); },
      .on_warning = [](const std::string& warning) { std::cerr << "warning: " << warning << '\n'; },
      .keep_segments = false};

  const harken::Transcript summary =
      engine.transcribe(std::filesystem::path(argv[1]), {.word_timestamps = true}, observer);
  std::cout << writer->finish(summary);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
