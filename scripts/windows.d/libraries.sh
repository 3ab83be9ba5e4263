# shellcheck shell=bash disable=SC2154
# Cross-builds Harken's libraries from the distribution's source packages, into $prefix. Those under
# the LGPL are DLLs, so that users can replace them, and so are those that are loaded at run time.
# The recipes for FFmpeg and ICU are in scripts/carried.sh.

libraries=(fmtlib highway utf8proc pcre2 zlib icu ffmpeg nettle curl portaudio19)
triplet=x86_64-w64-mingw32
workshop=$cache/windows
prefix=$workshop/prefix
toolchain=(--toolchain "$root/cmake/mingw/toolchain.cmake" -DHARKEN_WINDOWS_PREFIX="$prefix")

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

build_fmtlib() { with_cmake -DFMT_TEST=OFF -DFMT_DOC=OFF; }
build_highway() {
  with_cmake -DHWY_ENABLE_{CONTRIB,EXAMPLES,TESTS}=OFF
  # Its mathematics is all in headers.
  mkdir -p "$prefix/include/hwy/contrib/math"
  cp hwy/contrib/math/math-inl.h "$prefix/include/hwy/contrib/math"
}

build_utf8proc() { with_cmake; }
build_pcre2() { with_cmake -DPCRE2_BUILD_{PCRE2GREP,TESTS}=OFF; }

# Only minizip, from its contrib folder. Debian has zlib itself for MinGW.
build_zlib() {
  "$triplet-gcc-posix" -O2 -DNOCRYPT -c contrib/minizip/{zip,unzip,ioapi}.c
  "$triplet-ar" rcs "$prefix/lib/libminizip.a" zip.o unzip.o ioapi.o
  mkdir -p "$prefix/include/minizip"
  cp contrib/minizip/{zip,unzip,ioapi}.h "$prefix/include/minizip"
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

build_libraries() {
  local name
  # The zip takes every DLL in the prefix, so none may be left of a library that is no longer used.
  for name in "$prefix"/recipes/*; do
    case " ${libraries[*]} " in *" $(basename "$name") "*) ;; *) rm -rf "$prefix" ;; esac
  done
  for name in "${libraries[@]}"; do
    build_if_stale "$name" || die "the Windows build needs $name"
  done
}
