// harken convert
#include <fmt/core.h>

#include "engine_flags.h"
#include "harken/models.h"
#include "paths.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {

int run_convert(Arguments arguments) {
  EngineOptions options;
  std::string output;
  bool overwrite = false;
  Flags flags("convert -m MODEL [--weights TYPE] -o FILE",
              "Saves a model as one self-contained safetensors file, which -m then accepts.",
              "Example:\n  harken convert -m small --weights int8 -o small-int8.safetensors");
  add_model_flags(flags, options);
  flags.text("-o,--output", "FILE", "The file to write", output);
  flags.toggle("--overwrite", "Replace the file if it exists", overwrite);
  flags.parse_options_only(arguments);
  if (options.model.empty() || output.empty()) usage_error("convert needs -m MODEL and -o FILE");

  const fs::path path = typed_path(output);
  if (is_taken(path) && !overwrite) {
    throw Error(ErrorCode::io, output + " exists; --overwrite replaces it");
  }
  convert_model(options.model, options.weights, path, download_observer());
  note(fmt::format("Wrote {} ({})", output, size_text(fs::file_size(path))));
  return success_status;
}

}  // namespace harken::cli
