// What the operating system says of this machine, whatever drivers are installed.
#pragma once

#include <string>
#include <vector>

namespace harken::cli {

struct Machine {
  std::string system;                   // "Debian GNU/Linux 12 (bookworm), Linux 6.1.0"
  std::vector<std::string> gpu_makers;  // Of the GPUs on the PCI bus: "AMD", "Intel" or "NVIDIA".
  bool gpu_forbidden = false;           // This user may not open one of the render nodes.
};

// Only Linux tells more than its name. HARKEN_SYSTEM_ROOT names a folder to read in place of "/".
Machine inspect_machine();

}  // namespace harken::cli
