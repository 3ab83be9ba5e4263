# shellcheck shell=bash disable=SC2154
# Cross-builds Harken's libraries from the distribution's source packages, into $prefix. Those under
# the LGPL are DLLs, so that users can replace them, and so are those that are loaded at run time.

libraries=(fmtlib highway utf8proc pcre2 libogg libvorbis flac opus libsndfile mpg123 libsoxr nettle
  curl portaudio19)
triplet=x86_64-w64-mingw32
workshop=$cache/windows
prefix=$workshop/prefix
toolchain=(--toolchain "$root/cmake/mingw/toolchain.cmake" -DHARKEN_WINDOWS_PREFIX="$prefix")

# apt, with lists of its own for the source packages of the system's archives.
apt_sources() {
  apt-get -o Dir::Etc::SourceList="$workshop/apt/sources.list" -o Dir::Etc::SourceParts=- \
    -o Dir::State::Lists="$workshop/apt/lists" -o Dir::Cache="$workshop/apt" "$@"
}

# shellcheck disable=SC2016 # apt fills in the fields.
list_sources() {
  [ -z "${sources_listed:-}" ] || return 0
  mkdir -p "$workshop/apt/lists/partial"
  apt-get indextargets --format '$(ORIGIN) deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' |
    sed -n -E 's/^(Debian|Ubuntu) (deb-src .* (main|universe))$/\2/p' |
    sort -u >"$workshop/apt/sources.list"
  [ -s "$workshop/apt/sources.list" ] || die "apt knows no archive; run apt-get update"
  quietly apt_sources update || die "apt could not list the source packages"
  sources_listed=1
}

# fetch PACKAGE: leaves its archives in sources/, and enters a patched copy.
fetch() {
  local part wanted=$1
  rm -rf "$workshop/sources/$1" "$workshop/work/$1"
  mkdir -p "$workshop/sources/$1"
  cd "$workshop/sources/$1" || return
  if ! apt_sources source --download-only --dsc-only "$wanted"; then
    # shellcheck source=/dev/null
    wanted=$1/$(. /etc/os-release && echo "$VERSION_CODENAME")
    say "the mirror lacks the newest source of $1, so it goes without its latest updates" 2>&3
  fi
  # apt checks each file against the signed lists, so upstream's signatures are not fetched.
  for part in dsc tar diff; do apt_sources source --download-only "--$part-only" "$wanted"; done
  dpkg-source --extract --no-check --no-copy ./*.dsc "$workshop/work/$1"
  cd "$workshop/work/$1" || return
  # Or a patched configure.ac would call for the maintainers' own tools.
  find . -type f -exec touch -r debian/control {} +
}

with_cmake() {
  cmake -S . -B cross -G Ninja "${toolchain[@]}" -DCMAKE_INSTALL_PREFIX="$prefix" \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE="-O2 -DNDEBUG" -DBUILD_TESTING=OFF "$@"
  cmake --build cross --parallel "$(jobs_wanted)"
  cmake --install cross
}

configure_for_windows() {
  ./configure --host=$triplet --prefix="$prefix" --libdir="$prefix/lib" --disable-static \
    --disable-dependency-tracking CC=$triplet-gcc-posix CFLAGS=-O2 LDFLAGS=-static-libgcc "$@"
}

jobs_wanted() { echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$(cores)}"; }

build_fmtlib() { with_cmake -DFMT_TEST=OFF -DFMT_DOC=OFF; }
build_highway() {
  with_cmake -DHWY_ENABLE_{CONTRIB,EXAMPLES,TESTS}=OFF
  # Its mathematics is all in headers.
  mkdir -p "$prefix/include/hwy/contrib/math"
  cp hwy/contrib/math/math-inl.h "$prefix/include/hwy/contrib/math"
}

build_utf8proc() { with_cmake; }
build_pcre2() { with_cmake -DPCRE2_BUILD_{PCRE2GREP,TESTS}=OFF; }
build_libogg() { with_cmake -DINSTALL_DOCS=OFF; }
build_libvorbis() { with_cmake; }

build_flac() {
  with_cmake -DBUILD_{CXXLIBS,PROGRAMS,EXAMPLES,DOCS}=OFF -DINSTALL_MANPAGES=OFF -DWITH_ASM=OFF \
    -DWITH_{FORTIFY_SOURCE,STACK_PROTECTOR}=OFF
}

build_opus() {
  configure_for_windows --enable-static --disable-{shared,doc,extra-programs,intrinsics} \
    --disable-stack-protector CPPFLAGS=-D_FORTIFY_SOURCE=0
  make -j "$(jobs_wanted)" install
}

build_libsndfile() {
  with_cmake -DBUILD_SHARED_LIBS=ON -DBUILD_{PROGRAMS,EXAMPLES}=OFF -DENABLE_{MPEG,CPACK}=OFF \
    -DINSTALL_MANPAGES=OFF -DCMAKE_C_STANDARD_LIBRARIES= \
    -DCMAKE_C_FLAGS_RELEASE="-O2 -DNDEBUG -DFLAC__NO_DLL"
}

build_mpg123() {
  configure_for_windows --with-cpu=x86-64 --with-audio=dummy --disable-{modules,network}
  make -j "$(jobs_wanted)" src/libmpg123/libmpg123.la
  cp src/libmpg123/.libs/libmpg123-0.dll "$prefix/bin"
  cp src/libmpg123/.libs/libmpg123.dll.a "$prefix/lib"
  cp src/libmpg123/{mpg,fmt}123.h "$prefix/include"
  cp libmpg123.pc "$prefix/lib/pkgconfig"
}

build_libsoxr() {
  with_cmake -DBUILD_TESTS=OFF -DWITH_{OPENMP,LSR_BINDINGS,DEV_TRACE}=OFF
  # It writes none of its own for Windows.
  printf 'Name: soxr\nDescription: Resampling\nVersion: 0.1\nLibs: -L%s/lib -lsoxr\n' "$prefix" \
    >"$prefix/lib/pkgconfig/soxr.pc"
}

build_nettle() {
  configure_for_windows --disable-{public-key,documentation,openssl} --enable-fat
  # The rule that installs the DLL does not wait for it to be built.
  make -j "$(jobs_wanted)" all-here
  make install-here
}

# Schannel takes the certificates that Windows trusts.
build_curl() {
  with_cmake -DCURL_USE_SCHANNEL=ON -DHTTP_ONLY=ON -DBUILD_CURL_EXE=OFF -DENABLE_UNICODE=ON \
    -DCURL_USE_{OPENSSL,LIBSSH2,LIBPSL}=OFF -DUSE_LIBIDN2=OFF -DCURL_ZLIB=OFF -DENABLE_MANUAL=OFF \
    -DCURL_DISABLE_{ALTSVC,COOKIES,DOH,HSTS,MIME,NETRC}=ON
}

# MME records from every device at any rate.
build_portaudio19() {
  configure_for_windows --with-winapi=wmme CPPFLAGS="-DUNICODE -D_UNICODE"
  make -j "$(jobs_wanted)" lib/libportaudio.la
  cp lib/.libs/libportaudio-2.dll "$prefix/bin"
  cp include/portaudio.h "$prefix/include"
}

# build_library PACKAGE: in a shell of its own, which the first failure ends.
build_library() {
  set -e
  fetch "$1"
  "build_$1"
  cp debian/copyright "$prefix/licences/$1.txt"
}

# Each is built again when its recipe changes. To take newer sources, delete $workshop.
build_libraries() {
  local name recipe status
  mkdir -p "$prefix"/{bin,include,lib/pkgconfig,licences,recipes} "$workshop/work"
  for name in "${libraries[@]}"; do
    recipe=$(declare -f "build_$name")
    [ "$(cat "$prefix/recipes/$name" 2>/dev/null)" != "$recipe" ] || continue
    list_sources
    say "building $name for Windows"
    (build_library "$name") 3>&2 >"$workshop/work/$name.log" 2>&1 &
    wait $! && status=0 || status=$?
    [ $status = 0 ] || { tail -n 40 "$workshop/work/$name.log" >&2 && die "$name did not build"; }
    printf '%s\n' "$recipe" >"$prefix/recipes/$name"
    rm -rf "$workshop/work/$name"{,.log}
  done
}
