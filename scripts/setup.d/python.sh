# shellcheck shell=bash disable=SC2154
# The tests build the Python module in the ordinary tree, with nanobind's headers from its package.

python_has_headers() {
  python3 -c 'import os, sys, sysconfig
sys.exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))' 2>/dev/null
}

python_packages() { python_has_headers || want_for_tests python3-dev; }

python_prepare() {
  local version=3.1.0 folder
  # Builds under sanitizers or for other systems cannot be loaded into this Python.
  [ "$testing" = 1 ] && [ "$build" = "${HARKEN_BUILD:-$root/build}" ] || return 0
  folder=$cache/nanobind-$version
  if [ ! -d "$folder/nanobind/cmake" ]; then
    say "installing nanobind into $folder"
    quietly python3 -m pip install --no-compile --upgrade --target "$folder" "nanobind==$version" ||
      die "pip failed"
  fi
  cmake_option -DHARKEN_PYTHON=ON -Dnanobind_DIR="$folder/nanobind/cmake" \
    -DPython_EXECUTABLE="$(python3 -c 'import sys; print(sys.executable)')"
}
