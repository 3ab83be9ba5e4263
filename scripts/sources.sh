# shellcheck shell=bash disable=SC2154
# Builds libraries from the distribution's source packages. The caller sets $workshop and $prefix,
# and defines build_NAME for each, which runs in the unpacked source.

jobs_wanted() { echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$(cores)}"; }

# shellcheck source=/dev/null
os_release() { (. /etc/os-release && echo "${!1:-}"); }

# release_for PACKAGE: the release of the distribution whose source is taken. Debian 13's FFmpeg gets
# security fixes that Debian 12's does not.
release_for() {
  case $1/$(os_release VERSION_CODENAME) in
    ffmpeg/bookworm) echo trixie ;;
    *) os_release VERSION_CODENAME ;;
  esac
}

# apt_sources PROGRAM ARGUMENT...: with lists of its own, for the source packages of $release.
apt_sources() {
  local state=$cache/source-lists/$release
  "$1" -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=- \
    -o Dir::State::Lists="$state/lists" -o Dir::Cache="$state" "${@:2}"
}

# shellcheck disable=SC2016 # apt fills in the fields.
list_sources() {
  local state=$cache/source-lists/$release own
  case " ${sources_listed:-} " in *" $release "*) return ;; esac
  own=$(os_release VERSION_CODENAME)
  mkdir -p "$state/lists/partial"
  apt-get indextargets --format '$(ORIGIN) deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' |
    sed -n -E "s/ $own([ -])/ $release\\1/; s/^(Debian|Ubuntu) (deb-src .* (main|universe))\$/\\2/p" |
    sort -u >"$state/sources.list"
  [ -s "$state/sources.list" ] || { say "apt knows no archive; run apt-get update" && return 1; }
  quietly apt_sources apt-get update || { say "apt could not list the source packages" && return 1; }
  sources_listed="${sources_listed:-} $release"
}

source_versions() { apt_sources apt-cache showsrc --only-source "$1" | grep '^Version:' | sort -uV; }

# fetch PACKAGE: leaves its archives in sources/, and enters a patched copy.
fetch() {
  local part wanted=$1 download=(apt_sources apt-get source --only-source --download-only)
  rm -rf "$workshop/sources/$1" "$workshop/work/$1"
  mkdir -p "$workshop/sources/$1"
  cd "$workshop/sources/$1" || return
  "${download[@]}" --dsc-only "$wanted" || wanted=$1/$release
  # apt checks each file against the signed lists, so upstream's signatures are not fetched.
  for part in dsc tar diff; do "${download[@]}" "--$part-only" "$wanted"; done
  grep -qxF "$(source_versions "$1" | tail -n 1)" ./*.dsc ||
    say "the mirror lacks the newest source of $1, so it goes without its latest updates" 2>&3
  dpkg-source --extract --no-check --no-copy ./*.dsc "$workshop/work/$1"
  cd "$workshop/work/$1" || return
  # Or a patched configure.ac would call for the maintainers' own tools.
  find . -type f -exec touch -r debian/control {} +
}

# Writes the licence. A recipe adds to it by leaving a file named notice.
record_licence() {
  {
    echo "Built, with no other change, from this source package of $(os_release NAME) $release."
    echo "Each file follows its SHA-256."
    echo
    (cd "$workshop/sources/$1" && sha256sum -- *)
    echo
    if [ -e notice ]; then cat notice; fi
    cat debian/copyright
  } >"$prefix/licences/$1.txt"
}

# build_library PACKAGE: in a shell of its own, which the first failure ends.
build_library() {
  local compiler
  set -e
  if have ccache; then
    mkdir -p "$workshop/ccache"
    for compiler in gcc g++ x86_64-w64-mingw32-{gcc,g++}-posix; do
      ln -sf "$(command -v ccache)" "$workshop/ccache/$compiler"
    done
    PATH=$workshop/ccache:$PATH
  fi
  fetch "$1"
  "build_$1"
  record_licence "$1"
}

# build_if_stale PACKAGE: builds it when its recipe has changed, or the archive has other versions.
build_if_stale() {
  local name=$1 release recipe log=$workshop/work/$1.log stamp=$prefix/recipes/$1
  release=$(release_for "$name")
  mkdir -p "$prefix"/{bin,include,lib/pkgconfig,licences,recipes} "$workshop/work"
  list_sources || { [ -e "$stamp" ] && return; } || return 1
  recipe=$(declare -f "build_$name" && source_versions "$name")
  [ "$(cat "$stamp" 2>/dev/null)" != "$recipe" ] || return 0
  say "building $name from its source, into $prefix"
  rm -f "$stamp"
  # In a list such as `a || b`, bash would ignore `set -e`, so this runs in a bash of its own.
  if ! bash -c "$(declare -f && declare -p root cache workshop prefix release triplet ${triplet:+toolchain})
      build_library $name" 3>&2 >"$log" 2>&1; then
    tail -n 40 "$log" >&2
    say "$name did not build"
    return 1
  fi
  printf '%s\n' "$recipe" >"$stamp"
  rm -rf "$workshop/work/$name" "$log"
}
