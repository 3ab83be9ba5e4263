// harken convert
#include <fmt/core.h>

#include "base/host.h"
#include "base/signals.h"
#include "engine_flags.h"
#include "paths.h"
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
  if (options.model.empty()) options.model = base::environment("HARKEN_MODEL");
  if (options.model.empty() || typed.empty()) usage_error("convert needs -m MODEL and -o FILE");

  const archive::NamedOutput output(typed_path(typed), overwrite);
  const archive::Conversion conversion(options.model, output);
  const base::ExitGuard guard(base::ExitGuard::When::at_once, [&] {
    conversion.abandon();
    note("Interrupted.");
  });
  const fs::path written = conversion.run(options.weights, download_observer());
  warn_if_displaced(output.path, written);
  note(fmt::format("Wrote {} ({})", base::path_text(written), size_text(fs::file_size(written))));
  return success_status;
}

}  // namespace harken::cli
