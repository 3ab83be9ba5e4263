// What the commands that load a model share.
#pragma once

#include "flags.h"
#include "harken/engine.h"

namespace harken::cli {

void add_model_dir_flag(Flags& flags);
// That, --model and --weights. The last -m is the model; `every_model` collects them all.
void add_model_flags(Flags& flags, EngineOptions& options,
                     std::vector<std::string>* every_model = nullptr);
// --device and --threads.
void add_device_flags(Flags& flags, EngineOptions& options);
// All of those, and resources.
void add_engine_flags(Flags& flags, EngineOptions& options,
                      std::vector<std::string>* every_model = nullptr);
void add_speaker_model_flags(Flags& flags, EngineOptions& options);

// Downloads with a bar, and says which model and device were chosen.
Engine open_engine(EngineOptions options);

// Prints nothing without --profile.
void report_profile(const Engine& engine);

}  // namespace harken::cli
