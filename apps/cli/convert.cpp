// harken convert
#include <fmt/core.h>

#include "base/signals.h"
#include "delivery.h"
#include "engine_flags.h"
#include "harken/models.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {

int run_convert(Arguments arguments) {
  EngineOptions options;
  std::string typed;
  bool overwrite = false;
  Flags flags("convert -m MODEL [--weights TYPE] -o FILE",
              "Saves a model as one self-contained safetensors file, which -m then accepts.",
              "Example:\n  harken convert -m small --weights int8 -o small-int8.safetensors");
  add_model_flags(flags, options);
  flags.text("-o,--output", "FILE", "The file to write", typed);
  flags.toggle("--overwrite", "Replace the file if it exists, rather than take another name",
               overwrite);
  flags.parse_options_only(arguments);
  if (options.model.empty() || typed.empty()) usage_error("convert needs -m MODEL and -o FILE");

  const NamedOutput output(typed_path(typed), overwrite);
  check_conversion(options.model, output.path());
  if (const fs::path folder = or_here(output.path().parent_path()); !fs::is_directory(folder)) {
    throw Error(ErrorCode::io, fmt::format("cannot write {}: there is no folder {}", typed,
                                           base::path_text(folder)));
  }
  // A folder of our own holds whatever the conversion writes. Its name shows, should a crash leave
  // it.
  const std::string unique = base::path_text(base::temporary_beside({}).stem()).substr(1);
  const Scratch workshop(output.path().parent_path() / (unique + ".harken-part"));
  const base::ExitGuard guard(base::ExitGuard::When::at_once, [&] {
    workshop.remove();
    note("Interrupted.");
  });
  base::make_folder(workshop.path(), {base::Readers::Circle::owner});
  const fs::path draft = workshop.path() / output.path().filename();
  convert_model(options.model, options.weights, draft, download_observer());

  base::Readers readers;
  // The folders above the cache say nothing about a model that was downloaded into it.
  const bool is_local = is_taken(base::text_path(options.model));
  for (const fs::path& file : model_sources(options.model)) {
    readers = readers & (is_local ? readers_from(file, output.path().parent_path())
                                  : base::Readers::of(file));
  }
  const auto choose = [&](size_t choice) {
    Target target = output.target(choice);
    // The same conversion again gives the same bytes, and needs no second copy.
    if (std::error_code absent; fs::file_size(target.path, absent) == fs::file_size(draft)) {
      target.ours = file_fingerprint(draft);
    }
    return target;
  };
  const fs::path written = deliver({.draft = draft, .readers = readers, .choose = choose});
  warn_if_displaced(output.path(), written);
  note(fmt::format("Wrote {} ({})", base::path_text(written), size_text(fs::file_size(written))));
  return success_status;
}

}  // namespace harken::cli
