// gemm_peers DEVICE [f32|f16] [MxNxK...]
//
// Checks, then times, our matrix product and those of the libraries that run on the same hardware.
// They take turns, and each figure is the median of seven.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>
#include <sstream>
#include <stdexcept>

#include "contestant.h"

namespace harken::peers {
namespace {

Problem make_problem(const std::string& shape) {
  Problem problem;
  std::istringstream text(shape);
  char first = 0;
  char second = 0;
  text >> problem.m >> first >> problem.n >> second >> problem.k;
  const auto [least, most] = std::minmax({problem.m, problem.n, problem.k});
  if (!text || !text.eof() || first != 'x' || second != 'x' || least < 1 || most > 65536) {
    throw std::runtime_error(shape + " is not MxNxK with sizes from 1 to 65536");
  }
  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform(-1, 1);
  const auto draw = [&](int64_t count) {
    std::vector<float> values(count);
    std::ranges::generate(values, [&] { return uniform(random); });
    return decode(encode(values, true), true);
  };
  problem.a = draw(problem.m * problem.k);
  problem.b = draw(problem.k * problem.n);
  return problem;
}

// Over a sample of the outputs, against sums in double.
double relative_error(const Problem& problem, const std::vector<float>& c) {
  std::mt19937_64 random(2);
  double error = 0;
  double size = 0;
  for (int sample = 0; sample < 500; ++sample) {
    const auto i = static_cast<int64_t>(random() % c.size());
    double sum = 0;
    for (int64_t k = 0; k < problem.k; ++k) {
      sum += double{problem.a[(i / problem.n * problem.k) + k]} *
             problem.b[(k * problem.n) + (i % problem.n)];
    }
    error += (c[i] - sum) * (c[i] - sum);
    size += sum * sum;
  }
  return std::sqrt(error / size);
}

std::vector<Contestant> contestants_for(const kernels::Device& device, const Problem& problem,
                                        bool half) {
  std::vector all{ours(device, problem, half, false), ours(device, problem, half, true)};
  const kernels::DeviceInfo& info = device.info();
  [[maybe_unused]] const int index = std::atoi(info.id.c_str() + info.id.find(':') + 1);
#ifdef WITH_CLBLAST
  if (info.id.starts_with("opencl") && !half) all.push_back(clblast(index, problem));
#endif
#ifdef WITH_CUBLAS
  if (info.id.starts_with("cuda") || info.name.starts_with("NVIDIA")) {
    all.push_back(cublas(index, problem, half));
  }
#endif
#ifdef WITH_OPENBLAS
  if (info.id == "cpu" && !half) all.push_back(openblas(info.threads, problem));
#endif
  return all;
}

double seconds_each(const Contestant& contestant, int times) {
  const auto start = std::chrono::steady_clock::now();
  contestant.run(times);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / times;
}

void compare(const kernels::Device& device, const std::string& shape, bool half) {
  const Problem problem = make_problem(shape);
  const std::vector<Contestant> contestants = contestants_for(device, problem, half);
  for (const Contestant& contestant : contestants) {
    contestant.run(1);
    const double error = relative_error(problem, contestant.result());
    if (!(error < (half ? 1e-3 : 1e-5))) {
      throw std::runtime_error(fmt::format("{} is off by {} on {}", contestant.name, error, shape));
    }
  }
  // Turns of about 10 ms, so that the wait at the end of each hardly counts.
  const int times = 1 + static_cast<int>(0.01 / seconds_each(contestants[1], 1));
  std::vector<std::array<double, 7>> seconds(contestants.size());
  for (size_t turn = 0; turn < seconds[0].size(); ++turn) {
    for (size_t i = 0; i < contestants.size(); ++i) {
      seconds[i][turn] = seconds_each(contestants[i], times);
    }
  }
  for (size_t i = 0; i < contestants.size(); ++i) {
    std::ranges::sort(seconds[i]);
    fmt::print("{:<16} {:<15} {:10.3f} ms {:8.3f} TFLOP/s  {:5.2f} times our time\n", shape,
               contestants[i].name, seconds[i][3] * 1e3,
               2e-12 * static_cast<double>(problem.m * problem.n * problem.k) / seconds[i][3],
               seconds[i][3] / seconds[0][3]);
  }
}

void run(std::vector<std::string> arguments) {
  if (arguments.empty()) throw std::runtime_error("usage: gemm_peers DEVICE [f32|f16] [MxNxK...]");
  const kernels::Device device(arguments.front());
  arguments.erase(arguments.begin());
  const bool half = std::erase(arguments, "f16") > 0;
  std::erase(arguments, "f32");
  if (arguments.empty()) {
    arguments = {"1536x1280x1280", "1536x5120x1280", "1536x1280x5120", "4096x4096x4096"};
  }
  fmt::print("{}: {}, {}\n", device.info().id, device.info().name, half ? "f16" : "f32");
  for (const std::string& shape : arguments) compare(device, shape, half);
}

}  // namespace
}  // namespace harken::peers

int main(int argc, char** argv) try {
  harken::peers::run({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "gemm_peers: {}\n", error.what());
  return 1;
}
