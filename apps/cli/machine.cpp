#include "machine.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>

#include "base/files.h"
#include "base/host.h"

namespace harken::cli {
namespace {

namespace fs = std::filesystem;

#if defined(_WIN32)
constexpr const char* platform = "Windows";
#elif defined(__APPLE__)
constexpr const char* platform = "macOS";
#else
constexpr const char* platform = "Linux";
#endif

// The rest of the first line that starts with `start`, without quotes.
std::string line_of(const fs::path& path, std::string_view start = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(start)) continue;
    std::erase(line, '"');
    return line.substr(start.size());
  }
  return {};
}

std::vector<fs::path> entries(const fs::path& folder) {
  std::error_code absent;
  return {fs::directory_iterator(folder, absent), fs::directory_iterator()};
}

std::string system_name(const fs::path& root) {
  const std::string distribution = line_of(root / "etc/os-release", "PRETTY_NAME=");
  const std::string release = line_of(root / "proc/sys/kernel/osrelease");
  std::string name = distribution.empty() ? platform : distribution + ", " + platform;
  // What follows the number is the builder's own, and may be a person's name.
  if (!release.empty()) name += " " + release.substr(0, release.find_first_not_of("0123456789."));
  return release.find("WSL") == std::string::npos ? name : name + " under WSL";
}

std::vector<std::string> gpu_makers(const fs::path& root) {
  const std::map<std::string, std::string> vendors{
      {"0x1002", "AMD"}, {"0x8086", "Intel"}, {"0x10de", "NVIDIA"}};
  std::vector<std::string> makers;
  for (const fs::path& device : entries(root / "sys/bus/pci/devices")) {
    const bool displays = line_of(device / "class").starts_with("0x03");
    const auto vendor = vendors.find(line_of(device / "vendor"));
    if (displays && vendor != vendors.end() && std::ranges::count(makers, vendor->second) == 0) {
      makers.push_back(vendor->second);
    }
  }
  std::ranges::sort(makers);
  return makers;
}

bool is_forbidden_node(const fs::path& node) {
  return base::path_text(node.filename()).starts_with("renderD") &&
         !std::fstream(node, std::ios::in | std::ios::out);
}

}  // namespace

Machine inspect_machine() {
  const std::string named = base::environment("HARKEN_SYSTEM_ROOT");
  const fs::path root = base::text_path(named.empty() ? "/" : named);
  return {.system = system_name(root),
          .gpu_makers = gpu_makers(root),
          .gpu_forbidden = std::ranges::any_of(entries(root / "dev/dri"), is_forbidden_node)};
}

}  // namespace harken::cli
