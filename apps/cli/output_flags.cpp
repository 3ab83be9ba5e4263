#include "output_flags.h"

#include <algorithm>
#include <utility>

#include "subtitle_flags.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

void add_formats(const std::string& typed, std::vector<Format>& formats) {
  for (const std::string& name : split(typed, ',')) {
    if (name.empty() && !formats.empty()) continue;
    if (base::lower_case(name) == "all") {
      std::erase_if(formats,
                    [](Format format) { return std::ranges::count(usual_formats(), format) > 0; });
      formats.insert(formats.begin(), usual_formats().begin(), usual_formats().end());
    } else if (std::ranges::count(formats, parse_format(name)) == 0) {
      formats.push_back(parse_format(name));
    }
  }
}

}  // namespace

void add_output_flags(Flags& flags, archive::Outputs& settings) {
  flags.heading("Output");
  flags.value("-f,--output-format", "LIST",
              "txt, srt, vtt, json, tsv, csv, lrc, all for those seven,\n"
              "md, docx, or a comma list (" +
                  std::string(format_name(settings.formats.front())) + ")",
              [&settings, first = true](const std::string& typed) mutable {
                if (std::exchange(first, false)) settings.formats.clear();
                add_formats(typed, settings.formats);
              });
  flags.value("-o,--output-dir", "DIR",
              "Write NAME.EXT there. Without it one input in one format is\n"
              "printed, and anything more is written beside its source",
              [&](const std::string& typed) { settings.folder = typed_path(typed); });
  flags.toggle("--overwrite", "Redo finished inputs, and replace files that Harken did not write",
               settings.overwrite);
  flags.toggle("--verbose", "", [](bool on) { set_quiet(!on); });
  flags.toggle("-q,--quiet", "Print only results, warnings and errors", set_quiet);

  add_subtitle_flags(flags, settings.options);
}

}  // namespace harken::cli
