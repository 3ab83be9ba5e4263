# shellcheck shell=bash
# Homebrew's counterparts of the Debian packages that set-up asks for.

# Prints a package's formulae: none where macOS has it or does without. Fails if there is no match.
formulae_for() {
  case $1 in
    cmake | espeak-ng | ffmpeg | git | openssl | shellcheck | sox) echo "$1" ;;
    glslc) echo shaderc ;;
    libavformat-dev | libswresample-dev) echo ffmpeg ;;
    libboost-dev) echo boost ;;
    libcli11-dev) echo cli11 ;;
    libfmt-dev) echo fmt ;;
    libgmock-dev | libgtest-dev) echo googletest ;;
    libhwy-dev) echo highway ;;
    libicu-dev) echo icu4c ;;
    libminizip-dev) echo minizip ;;
    libpcre2-dev) echo pcre2 ;;
    libutf8proc-dev) echo utf8proc ;;
    libvulkan-dev) echo vulkan-headers ;;
    libvulkan1) echo vulkan-loader molten-vk ;;
    nettle-dev) echo nettle ;;
    ninja-build) echo ninja ;;
    nlohmann-json3-dev) echo nlohmann-json ;;
    pkg-config) echo pkgconf ;;
    portaudio19-dev) echo portaudio ;;
    python3-dev | python3-pip | python3-venv) echo python ;;
    ca-certificates | libcurl4-openssl-dev | libjack-jackd2-dev | opencl-c-headers | zlib1g-dev) ;;
    *) return 1 ;;
  esac
}

# shellcheck disable=SC2086 # Names hold no spaces.
install_with_brew() {
  local name formula formulae prefix missing="" unmatched=""
  prefix=$(brew --prefix)
  for name; do
    formulae=$(formulae_for "$name") || unmatched="$unmatched $name"
    for formula in $formulae; do
      case "$missing " in *" $formula "*) continue ;; esac
      [ -e "$prefix/opt/$formula" ] || missing="$missing $formula"
    done
  done
  [ -z "$unmatched" ] || say "set-up knows no Homebrew formula for:$unmatched"
  [ -n "$missing" ] || return 0
  say "installing$missing"
  quietly brew install --formula $missing ||
    die "Homebrew could not install the packages; its reasons are above"
}
