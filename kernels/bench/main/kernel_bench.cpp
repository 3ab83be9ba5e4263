// `harken bench kernels` without the engine.
#include <iostream>
#include <span>
#include <string>

#include "harken/kernels/bench.h"

namespace {

using namespace harken::kernels;

constexpr const char* usage =
    "usage: kernel_bench [-d DEVICE] [--variant TEXT|default] [--seconds S] [--threads N]\n"
    "                    [--no-ceilings] [--list] [PART_OF_A_CASE_NAME...]\n";

int run(std::span<char*> arguments) {
  std::string device_name = "auto";
  DeviceOptions device_options;
  BenchOptions options;
  for (size_t i = 1; i < arguments.size(); ++i) {
    const std::string word = arguments[i];
    const bool has_value = i + 1 < arguments.size();
    if (word == "--list") {
      for (const std::string& name : bench_case_names()) std::cout << name << '\n';
      return 0;
    }
    if (word == "-d" && has_value) {
      device_name = arguments[++i];
    } else if (word == "--variant" && has_value) {
      options.variant = arguments[++i];
    } else if (word == "--seconds" && has_value) {
      options.seconds = std::stod(arguments[++i]);
    } else if (word == "--threads" && has_value) {
      device_options.threads = std::stoi(arguments[++i]);
    } else if (word == "--no-ceilings") {
      options.ceilings = false;
    } else if (word.starts_with('-')) {
      std::cerr << usage;
      return 2;
    } else {
      options.filter += word + ',';
    }
  }
  const Device device(device_name, device_options);
  const DeviceInfo& info = device.info();
  std::cout << info.id << ": " << info.name << ", tier " << info.tier << '\n'
            << bench_heading() << '\n';
  bench_kernels(device, options, [](const BenchResult& result) {
    std::cout << bench_line(result) << '\n' << std::flush;
  });
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run({argv, static_cast<size_t>(argc)});
  } catch (const std::exception& error) {
    std::cerr << "kernel_bench: " << error.what() << '\n';
    return 1;
  }
}
