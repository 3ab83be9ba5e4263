# shellcheck shell=bash
# shellcheck disable=SC2154 # setup.sh sets the folders.
# Gets Debian, Homebrew and conda-forge packages. Without root, Debian's are unpacked into the
# user's cache.

wanted=""
unpacked=$cache/debian

want() { wanted="$wanted $*"; }
want_for_tests() { if [ "$testing" = 1 ]; then want "$@"; fi; }

is_installed() {
  [ -e "$unpacked/installed/$1" ] ||
    dpkg-query -W -f '${db:Status-Abbrev}\n' "$1" 2>/dev/null | grep -q '^.i'
}

# offered [APT_OPTION...] PACKAGE...: those that this distribution has.
offered() {
  LC_ALL=C apt-cache policy "$@" |
    awk '/^[^ ]/ { name = $1; sub(/:$/, "", name) } $1 == "Candidate:" && $2 != "(none)" { print name }'
}

can_sudo() {
  have sudo || return 1
  sudo -n true 2>/dev/null && return
  [ -t 2 ] || return 1
  say "sudo installs them for everyone; if it fails they are unpacked for you alone"
  sudo -v
}

# shellcheck disable=SC2046 # Package names hold no spaces.
install_as_root() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300)
  if [ "$(id -u)" != 0 ]; then apt=(sudo "--preserve-env=http_proxy,https_proxy,no_proxy" "${apt[@]}"); fi
  quietly "${apt[@]}" update || say "some package lists could not be refreshed"
  quietly "${apt[@]}" install -y --no-install-recommends --no-remove $(offered "$@")
}

# unpack_into FOLDER PACKAGE...: their files, and those of what they need, with none of their scripts.
# shellcheck disable=SC2046
unpack_into() {
  local folder=$1 state=$cache/apt archive
  local options=(-o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o Debug::NoLocking=1)
  shift
  mkdir -p "$state/lists/partial" "$state/archives/partial" "$folder"
  quietly apt-get "${options[@]}" update || say "some package lists could not be refreshed"
  quietly apt-get "${options[@]}" install -y --download-only --reinstall --no-install-recommends \
    $(offered "${options[@]}" "$@") || return 1
  for archive in "$state"/archives/*.deb; do
    [ -e "$archive" ] || continue
    dpkg-deb -x "$archive" "$folder" || return 1
    rm "$archive"
  done
}

unpack_for_user() {
  local link name
  have "${CXX:-c++}" || die "a compiler takes root to install: sudo apt-get install $*"
  unpack_into "$unpacked/root" "$@" || return 1
  mkdir -p "$unpacked/installed"
  # A development package links to a library that may be the system's, or may be in here.
  find "$unpacked/root" -xtype l -name '*.so*' | while read -r link; do
    name=$(readlink "$link")
    case $name in /*) ;; *) name=$(dirname "${link#"$unpacked/root"}")/$name ;; esac
    if [ -e "$unpacked/root$name" ]; then name=$unpacked/root$name; fi
    ln -sfn "$name" "$link"
  done
  find "$unpacked/root" -type f -name '*.pc' \
    -exec sed -i -E "\\|$unpacked|! s#(=|-I|-L)/usr#\\1$unpacked/root/usr#g" {} +
  for name; do touch "$unpacked/installed/$name"; done
  use_unpacked_packages
}

use_unpacked_packages() {
  if [ -d "$cache/nginx" ]; then export PATH=$PATH:$cache/nginx/usr/sbin; fi
  local usr=$unpacked/root/usr arch folder
  [ -d "$usr" ] || return 0
  case :$PATH: in *":$usr/bin:"*) return ;; esac
  export PATH=$PATH:$usr/bin
  export CMAKE_PREFIX_PATH=$usr${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
  export PYTHONPATH=$usr/lib/python3/dist-packages${PYTHONPATH:+:$PYTHONPATH}
  export CPATH=$usr/include${CPATH:+:$CPATH}
  arch=$("${CXX:-c++}" -dumpmachine | sed 's/-pc-/-/; s/-unknown-/-/')
  for folder in "$usr/lib" "$unpacked/root/lib/$arch" "$usr/lib/$arch"{/pulseaudio,/blas,/lapack,}; do
    export LD_LIBRARY_PATH=$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export LIBRARY_PATH=$folder${LIBRARY_PATH:+:$LIBRARY_PATH}
    export PKG_CONFIG_PATH=$folder/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
  done
  # espeak-ng passes over a folder that lacks its data.
  export ESPEAK_DATA_PATH=${ESPEAK_DATA_PATH:-$usr/lib/$arch/espeak-ng-data}
}

install_with_apt() {
  local name missing=()
  for name; do is_installed "$name" || missing+=("$name"); done
  [ ${#missing[@]} -gt 0 ] || return 0
  say "installing ${missing[*]}"
  if [ "$(id -u)" = 0 ] || can_sudo; then
    install_as_root "${missing[@]}"
  else
    unpack_for_user "${missing[@]}"
  fi || die "apt could not install the packages; its reasons are above"
}

# shellcheck disable=SC2086 # Package names hold no spaces.
install_packages() {
  if have apt-get; then
    install_with_apt $wanted
  elif have brew; then
    install_with_brew $wanted
  else
    say "no apt or Homebrew here, so the build counts on your system's counterparts of:$wanted"
  fi
  wanted=""
}

# Installing nginx would start a web server, now and at every boot, so the tests get an unpacked one.
prepare_nginx() {
  if [ -x /usr/sbin/nginx ] || [ -x "$cache/nginx/usr/sbin/nginx" ] || ! have apt-get; then return; fi
  say "unpacking nginx into $cache/nginx"
  unpack_into "$cache/nginx" nginx-light || die "apt could not fetch nginx; its reasons are above"
}

# conda_install FOLDER SPEC...: conda-forge's packages, in "$tools/FOLDER".
conda_install() {
  local prefix=$tools/$1 client
  shift
  if [ "$(cat "$prefix/.specs" 2>/dev/null)" = "$*" ]; then return; fi
  for client in micromamba mamba conda; do
    have $client || continue
    say "installing $* from conda-forge into $prefix"
    rm -rf "$prefix"
    mkdir -p "$tools"
    if quietly $client create -y -p "$prefix" --override-channels -c conda-forge "$@"; then
      printf '%s' "$*" >"$prefix/.specs"
      return
    fi
    rm -rf "$prefix"
  done
  return 1
}

create_venv() {
  local wheel
  python3 -m venv "$1" >/dev/null 2>&1 && return
  # An unpacked python3-venv is not on Python's path, but it brings a wheel that can install itself.
  for wheel in "$unpacked"/root/usr/share/python-wheels/pip-*.whl /usr/share/python-wheels/pip-*.whl; do
    [ -e "$wheel" ] || continue
    python3 -m venv --clear --without-pip "$1" && quietly "$1/bin/python" "$wheel/pip" install "$wheel"
    return
  done
  return 1
}
