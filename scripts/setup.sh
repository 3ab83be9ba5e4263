# shellcheck shell=bash
# Installs what is missing and builds. Sourced by the other scripts; works in bash 3.2.
#
# Each scripts/setup.d/NAME.sh may define these, for one back end:
#   NAME_packages          calls `want` and `want_for_tests` with Debian package names
#   NAME_prepare           runs before CMake; may call `conda_install` and `cmake_option`
#   NAME_test_environment  exports what its tests need

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
build=${HARKEN_BUILD:-$root/build}
cache=${HARKEN_CACHE:-${XDG_CACHE_HOME:-~/.cache}/harken}
tools=$cache/tools
venv=$cache/venv
testing=0
full=0
cmake_options=()

say() { printf 'harken: %s\n' "$*" >&2; }
die() { say "$@" && exit 1; }
have() { command -v "$1" >/dev/null 2>&1; }
cores() { nproc 2>/dev/null || getconf _NPROCESSORS_ONLN; }
cmake_option() { cmake_options+=("$@"); }

# shellcheck source=scripts/packages.sh
. "$root/scripts/packages.sh"
# shellcheck source=scripts/homebrew.sh
. "$root/scripts/homebrew.sh"
# shellcheck source=scripts/sources.sh
. "$root/scripts/sources.sh"
# shellcheck source=scripts/carried.sh
. "$root/scripts/carried.sh"

# quietly COMMAND...: unless the command fails, shows only its lines that start with "harken: ".
quietly() {
  local output
  if output=$("$@" 2>&1); then
    printf '%s\n' "$output" | sed -n '/^harken: /p' >&2
    return
  fi
  printf '%s\n' "$output" | tail -n 40 >&2
  return 1
}

# timed STAGE COMMAND...
timed() {
  local stage=$1 start=$SECONDS status
  shift
  "$@"
  status=$?
  say "$stage took $((SECONDS - start)) s"
  return $status
}

run_hooks() {
  local file hook
  for file in "$root"/scripts/setup.d/*.sh; do
    [ -e "$file" ] || continue
    # shellcheck source=/dev/null
    . "$file"
    hook=$(basename "$file" .sh)_$1
    if declare -F "$hook" >/dev/null; then "$hook"; fi
  done
}

choose_packages() {
  have "${CXX:-c++}" || want g++
  have cmake || want cmake
  have ninja || want ninja-build
  have pkg-config || want pkg-config
  have ffmpeg || want_for_tests ffmpeg
  have curl || want_for_tests curl
  python3 -m pip --version >/dev/null 2>&1 || want python3-pip
  # Any flavour's headers will do, and the flavours conflict.
  have curl-config || want libcurl4-openssl-dev
  # PortAudio's headers need JACK's, and apt would rather replace an installed JACK 2 than match it.
  is_installed libjack0 || want libjack-jackd2-dev
  want ca-certificates libboost-dev libcli11-dev libfmt-dev libhwy-dev libicu-dev libminizip-dev \
    libpcre2-dev libutf8proc-dev nettle-dev nlohmann-json3-dev portaudio19-dev zlib1g-dev
  if prefers_own_ffmpeg; then want_source_tools; else want_system_ffmpeg; fi
  want_for_tests chromium espeak-ng libgmock-dev libgtest-dev openssl sox time
  if [ $full = 1 ]; then want libasound2-plugins libreoffice-writer pulseaudio; fi
  python3 -c 'import ensurepip' 2>/dev/null || want_for_tests python3-venv
  run_hooks packages
}

configure() {
  local folder folders="" programs=""
  for folder in "$tools"/*; do
    [ -d "$folder" ] || continue
    folders="$folders$folder;"
    programs="$programs$folder/bin;"
  done
  cmake_option -DHARKEN_TOOLS="$folders" -DCMAKE_PROGRAM_PATH="$programs"
  if [ $testing = 1 ]; then cmake_option -DHARKEN_TESTS=ON; fi
  if ! have apt-get && have brew; then
    # Homebrew keeps ICU out of its main prefix.
    cmake_option -DCMAKE_PREFIX_PATH="$(brew --prefix);$(brew --prefix)/opt/icu4c"
  fi
  if have ccache; then cmake_option -DCMAKE_CXX_COMPILER_LAUNCHER=ccache; fi
  if have ninja && [ ! -e "$build/CMakeCache.txt" ]; then cmake_option -G Ninja; fi
  quietly cmake -S "$root" -B "$build" "${cmake_options[@]}" ||
    die "CMake could not configure the build; its reasons are above"
}

# changed_since STAMP PATH...
changed_since() {
  local stamp=$1
  shift
  [ ! -e "$stamp" ] || [ -n "$(find "$@" -newer "$stamp" | head -n 1)" ]
}

# Packages and CMake, unless they are as the set-up scripts left them.
prepare() {
  local stamp=$build/.prepared-$testing$full
  if [ -e "$build/CMakeCache.txt" ] &&
    ! changed_since "$stamp" "$root"/scripts/setup.d "$root"/scripts/*.sh; then
    return
  fi
  choose_packages
  install_packages
  prepare_ffmpeg
  if [ $testing = 1 ]; then prepare_nginx; fi
  run_hooks prepare
  configure
  touch "$stamp"
}

# compile TARGET
compile() {
  local jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(cores)}
  local command=(cmake --build "$build" --parallel "$jobs" --target "$1")
  if [ ! -t 2 ]; then command=(quietly "${command[@]}"); fi
  "${command[@]}" && return
  rm -f "$build"/.prepared-*
  die "the build failed; the compiler's messages are above"
}

# exclusively COMMAND...: one set-up at a time, leaving standard input and output to the program.
exclusively() {
  mkdir -p "$build" 2>/dev/null || true
  [ -w "$build" ] || die "cannot write to $build; set HARKEN_BUILD to a folder of your own"
  (
    if have flock; then flock 9; fi
    "$@" 9>&-
  ) 9>"$build/.lock" </dev/null >&2
  use_unpacked_packages
}

prepare_python() {
  local name=requirements.txt install=(quietly "$venv/bin/python" -m pip install --no-compile)
  if [ $full = 1 ]; then name=requirements-full.txt; fi
  if ! "$venv/bin/python" -c 'import pip' 2>/dev/null; then
    rm -rf "$venv"
    create_venv "$venv" || die "cannot make a Python environment in $venv"
  fi
  if cat "$root"/tests/requirements*.txt | cmp -s - "$venv/$name"; then return; fi
  say "installing the Python packages for tests into $venv"
  "${install[@]}" -r "$root/tests/$name" || die "pip failed"
  # Its tokenizer and text normalisers need none of the gigabytes that it asks for.
  "${install[@]}" --no-deps openai-whisper || die "pip failed"
  cat "$root"/tests/requirements*.txt >"$venv/$name"
}

prepare_for_development() {
  cmake_option -DHARKEN_PRECOMPILE=ON
  timed set-up prepare
  prepare_python &
  say "building the library, the command and the tests"
  (timed "the build" compile all) || { wait && exit 1; }
  wait $!
}

use_unpacked_packages
