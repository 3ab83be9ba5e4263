#include "output_flags.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "subtitle_flags.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

std::optional<Format> format_of(const fs::path& path) {
  const std::string extension = base::lower_case(base::path_text(path.extension()));
  for (const Format format : all_formats()) {
    if (extension == "." + std::string(format_name(format))) return format;
  }
  return std::nullopt;
}

void set_destination(const std::string& typed, bool formats_chosen, archive::Outputs& settings) {
  const fs::path path = typed_path(typed);
  const std::optional<Format> format = format_of(path);
  settings.folder = path;
  settings.file_name.clear();
  std::error_code ignored;
  if (trimmed(typed) == "-" || path == "/dev/stdout") {
    if (settings.formats.size() > 1) usage_error("standard output takes one format; name a folder");
    settings.folder.reset();
    settings.file_name = "-";
  } else if (fs::is_other(path, ignored)) {
    usage_error(base::path_text(path) +
                " is a pipe or a device; write -o - and redirect the output");
  } else if (format && !fs::is_directory(path, ignored)) {
    if (formats_chosen && settings.formats != std::vector{*format}) {
      usage_error("-f disagrees with the extension of " + base::path_text(path) +
                  "; leave it out, or end a folder's name with /");
    }
    settings.formats = {*format};
    settings.folder = path.parent_path();
    settings.file_name = base::path_text(path.filename());
  }
}

void add_formats(const std::string& typed, std::vector<Format>& formats) {
  // To whisper.cpp, -f names the recording.
  if (typed == "-" || (typed_path(typed).has_extension() && typed.find(',') == typed.npos)) {
    usage_error("'" + typed +
                "' is no format; give a recording with no flag before it, and an output with -o");
  }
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

void check_destination(const archive::Outputs& outputs, size_t inputs) {
  if (outputs.file_name.empty() || inputs == 1) return;
  usage_error("-o " + outputs.file_name +
              " takes one input; for more, name a folder that ends in /");
}

bool announce_output(const archive::Outputs& outputs, const fs::path& wanted,
                     const fs::path& written, const std::vector<fs::path>& inputs) {
  warn_if_displaced(wanted, written);
  note("Wrote " + base::path_text(written));
  if (written == wanted || outputs.file_name.empty()) return true;
  report_kept(wanted, outputs.overwrite, inputs);
  return false;
}

void report_kept(const fs::path& file, bool overwrite, const std::vector<fs::path>& inputs) {
  std::error_code ignored;
  const auto is_file = [&](const fs::path& input) { return fs::equivalent(file, input, ignored); };
  std::string_view reason = "holds something else, and was kept; remove it, or pass --overwrite";
  if (std::ranges::any_of(inputs, is_file)) {
    reason = "is an input, which is never replaced; name another file";
  } else if ((fs::status(file, ignored).permissions() & fs::perms::owner_write) ==
             fs::perms::none) {
    reason = "is read-only, and was kept; make it writable, or name another file";
  } else if (overwrite) {
    reason = "cannot be read or was written meanwhile, and was kept; name another file";
  }
  report_error(base::path_text(file).append(" ").append(reason));
}

void add_output_flags(Flags& flags, archive::Outputs& settings) {
  const auto chosen = std::make_shared<bool>();  // Whether there is a -f, which is read first.
  flags.heading("Output");
  flags.value("-f,--output-format", "LIST",
              "txt, srt, vtt, json, tsv, csv, lrc, all for those seven,\n"
              "md, docx, rttm, or a comma list (" +
                  std::string(format_name(settings.formats.front())) + ")",
              [&settings, chosen](const std::string& typed) {
                if (!std::exchange(*chosen, true)) settings.formats.clear();
                add_formats(typed, settings.formats);
              });
  flags.value(
      "-o,--output", "PATH",
      "A file such as talk.srt, - for standard output, or a folder for\n"
      "NAME.EXT. Without it one input in one format is printed, and\n"
      "anything more is written beside its source",
      [&settings, chosen](const std::string& typed) { set_destination(typed, *chosen, settings); });
  flags.value("--output-dir", "DIR", "A folder, whatever its name", [&](const std::string& typed) {
    if (!settings.file_name.empty())
      usage_error("-o names the output already; leave out one of the two");
    settings.folder = typed_path(typed);
  });
  flags.toggle("--overwrite", "Redo finished inputs, and replace files that Harken did not write",
               settings.overwrite);
  flags.toggle("--verbose", "", [](bool on) { set_quiet(!on); });
  flags.toggle("-q,--quiet", "Print only results, warnings and errors", set_quiet);

  add_subtitle_flags(flags, settings.options);
}

}  // namespace harken::cli
