# shellcheck shell=sh
# Keeps a CUDA back end that does not compile from failing the build.
#   try COMPILER ARGUMENT...   Where the compiler fails, its output is left empty.
#   judge HEADER OUTPUT...     Where an output is empty, the header takes the back end out.

try() {
  output="" depfile=/dev/null previous=""
  for argument; do
    case $previous in -o) output=$argument ;; -MF) depfile=$argument ;; esac
    previous=$argument
  done
  # A failed output depends on a missing file, so the next build tries again. CMake's makefiles never
  # forget a dependency, so success leaves that file in place.
  if "$@"; then
    touch -r "$0" "$output.done"
    return
  fi
  rm -f "$output.done"
  name=$(printf %s "$output" | sed 's/ /\\ /g')
  printf '%s: %s.done\n' "$name" "$name" >"$depfile"
  : >"$output"
}

judge() {
  header=$1
  shift
  for output; do
    [ ! -s "$output" ] || continue
    echo "harken: the CUDA back end is left out, because $(basename "$output") did not compile;" \
      "to see why, run: cmake --build \"$PWD\" --target harken_cuda" >&2
    echo '#undef HARKEN_WITH_CUDA' >"$header"
    return
  done
  : >"$header"
}

"$@"
