#pragma once

#include <span>
#include <string>

namespace harken::cli {

using Arguments = std::span<const std::string>;

inline constexpr int success_status = 0;
inline constexpr int failure_status = 1;
inline constexpr int usage_status = 2;

// The whole command. It takes over the process's signals and standard streams.
int run_program(int argc, char** argv);

// Each takes the arguments after its name and returns the exit status.
int run_transcribe(Arguments arguments);
int run_live(Arguments arguments);
int run_serve(Arguments arguments);
int run_whisper_cli(Arguments arguments);
int run_format(Arguments arguments);
int run_align(Arguments arguments);
int run_devices(Arguments arguments);
int run_doctor(Arguments arguments);
int run_models(Arguments arguments);
int run_convert(Arguments arguments);
int run_bench(Arguments arguments);
int run_bench_kernels(Arguments arguments);
int run_tune(Arguments arguments);

// Serves on a free port, and shows the page in a browser.
int run_page();

std::string command_summary();
std::string version_line();

}  // namespace harken::cli
