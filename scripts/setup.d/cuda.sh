# shellcheck shell=bash
# The CUDA back end needs nvcc to build, and only NVIDIA's driver to run.

# The newest CUDA that the driver supports, such as 12.4; nothing without a driver.
# Drivers from 610 on call it the CUDA UMD Version.
cuda_of_driver() {
  have nvidia-smi || return 0
  nvidia-smi 2>/dev/null | sed -nE 's/.*CUDA (UMD )?Version *: *([0-9]+\.[0-9]+).*/\2/p'
}

# Whether the version $1 is at least 12.3, the oldest that builds the kernels.
cuda_is_recent() {
  [ "${1%.*}" -gt 12 ] || { [ "${1%.*}" -eq 12 ] && [ "${1#*.}" -ge 3 ]; }
}

# Whether the nvcc $1 builds the kernels into code that a driver for CUDA $2 can load.
cuda_compiler_suits() {
  local version
  version=$("$1" --version 2>/dev/null | sed -n 's/.*release \([0-9]*\.[0-9]*\).*/\1/p')
  [ -n "$version" ] && cuda_is_recent "$version" && [ "${version%.*}" -le "${2%.*}" ]
}

# cuda_compiles NVCC [OPTION...]
cuda_compiles() {
  "$@" -fatbin -std=c++20 -arch=sm_75 "${root:?}/cmake/cuda_probe.cu" -o "${build:?}/cuda_probe" \
    >/dev/null 2>&1
}

# Whether the nvcc $1 works, if need be with conda's g++, which CMake then finds among the tools.
# Every nvcc from 12.3 on accepts these versions of it and of glibc.
cuda_compiler_works() {
  local processor platform=64
  cuda_compiles "$1" && return
  processor=$(uname -m)
  [ "$processor" = x86_64 ] || platform=$processor
  conda_install cuda-host "gxx_impl_linux-$platform=12" "sysroot_linux-$platform=2.28" &&
    cuda_compiles "$1" -ccbin "${tools:?}/cuda-host/bin/$processor-conda-linux-gnu-g++"
}

cuda_prepare() {
  local driver compiler
  driver=$(cuda_of_driver)
  [ -n "$driver" ] || return 0
  if [ "${driver%.*}" -lt 12 ]; then
    say "the NVIDIA driver supports only CUDA $driver; with 12.0 or later Harken would run faster"
    return 0
  fi
  # A driver runs the machine code of every toolkit of its major version.
  cuda_is_recent "$driver" || driver=12.3
  for compiler in nvcc "${CUDA_PATH:-/usr/local/cuda}/bin/nvcc"; do
    if cuda_compiler_suits "$compiler" "$driver" && cuda_compiler_works "$compiler"; then
      cmake_option "-DHARKEN_NVCC=$(command -v "$compiler")"
      return 0
    fi
  done
  compiler=${tools:?}/cuda/bin/nvcc
  if conda_install cuda cuda-nvcc-impl "cuda-version<=$driver" && cuda_compiler_works "$compiler"; then
    cmake_option "-DHARKEN_NVCC=$compiler"
  else
    say "no nvcc works with this driver and compiler, so no CUDA back end;" \
      "install micromamba or a recent CUDA toolkit to get it"
  fi
}
