#include "core/system.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <set>
#include <thread>
#include <vector>

#include "base/files.h"

#if defined(_WIN32)
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>
#else
#include <unistd.h>
#endif
#if defined(__linux__)
#include <sched.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace harken::kernels {
namespace {

namespace fs = std::filesystem;

#if defined(__linux__)

// The number at the start of a file, or after the word `label`; 0 where there is none.
int64_t number_in(const fs::path& path, std::string_view label = {}) {
  std::ifstream file(path);
  std::string word;
  while (!label.empty() && word != label && file >> word) {
  }
  int64_t number = 0;
  file >> number;
  return std::max<int64_t>(number, 0);
}

// The control groups whose limits bind this process: its own and all above, in both versions.
std::vector<fs::path> control_groups(const std::string& controller) {
  std::vector<fs::path> groups;
  std::ifstream file("/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string names = line.substr(first + 1, second - first - 1);
    if (!names.empty() && (',' + names + ',').find(',' + controller + ',') == std::string::npos) {
      continue;
    }
    groups.push_back(fs::path("/sys/fs/cgroup") / names);
    for (const fs::path& part : fs::path(line.substr(second + 1)).relative_path()) {
      groups.push_back(groups.back() / part);
    }
  }
  return groups;
}

int physical_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 0;
  std::set<std::string> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    std::string siblings = std::to_string(cpu);
    std::ifstream("/sys/devices/system/cpu/cpu" + siblings + "/topology/thread_siblings_list") >>
        siblings;
    cores.insert(siblings);
  }
  auto count = static_cast<int64_t>(cores.size());
  for (const fs::path& group : control_groups("cpu")) {
    int64_t quota = number_in(group / "cpu.cfs_quota_us");
    int64_t period = number_in(group / "cpu.cfs_period_us");
    std::ifstream(group / "cpu.max") >> quota >> period;
    if (quota > 0 && period > 0) count = std::min(count, (quota + period - 1) / period);
  }
  return static_cast<int>(count);
}

#elif defined(_WIN32)

int physical_cores() {
  DWORD bytes = 0;
  GetLogicalProcessorInformation(nullptr, &bytes);
  std::vector<SYSTEM_LOGICAL_PROCESSOR_INFORMATION> entries(
      bytes / sizeof(SYSTEM_LOGICAL_PROCESSOR_INFORMATION));
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  if (!GetLogicalProcessorInformation(entries.data(), &bytes) ||
      !GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all)) {
    return 0;
  }
  return static_cast<int>(std::count_if(entries.begin(), entries.end(), [&](const auto& entry) {
    return entry.Relationship == RelationProcessorCore && (entry.ProcessorMask & allowed) != 0;
  }));
}

#elif defined(__APPLE__)

// The fast ones, where there are two kinds: a team of threads moves at the pace of its slowest.
int physical_cores() {
  for (const char* name : {"hw.perflevel0.physicalcpu", "hw.physicalcpu"}) {
    int count = 0;
    size_t bytes = sizeof count;
    if (sysctlbyname(name, &count, &bytes, nullptr, 0) == 0) return count;
  }
  return 0;
}

#else

int physical_cores() { return 0; }

#endif

}  // namespace

bool masked(std::string_view feature) {
  std::string list = ',' + base::environment("HARKEN_MASK") + ',';
  std::erase(list, ' ');
  return list.find(',' + std::string(feature) + ',') != std::string::npos;
}

int available_cores() {
  const int cores = physical_cores();
  return cores > 0 ? cores : std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
}

HostMemory host_memory() {
#if defined(__linux__)
  int64_t total = number_in("/proc/meminfo", "MemTotal:") * 1024;
  int64_t available = number_in("/proc/meminfo", "MemAvailable:") * 1024;
  for (const fs::path& group : control_groups("memory")) {
    // Of each pair of files, a system has one.
    const int64_t limit =
        number_in(group / "memory.max") + number_in(group / "memory.limit_in_bytes");
    if (limit == 0 || limit >= total) continue;
    // Cached files count against the limit, but give way when memory is asked for.
    const int64_t used =
        number_in(group / "memory.stat", "anon") + number_in(group / "memory.stat", "total_rss");
    total = limit;
    available = std::min(available, std::max<int64_t>(limit - used, 0));
  }
  return {.total = static_cast<size_t>(total), .available = static_cast<size_t>(available)};
#elif defined(_WIN32)
  MEMORYSTATUSEX status{.dwLength = sizeof status};
  GlobalMemoryStatusEx(&status);
  return {.total = status.ullTotalPhys, .available = status.ullAvailPhys};
#else
  const auto total = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return {.total = total, .available = total / 2};
#endif
}

}  // namespace harken::kernels
