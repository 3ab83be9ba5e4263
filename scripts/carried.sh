# shellcheck shell=bash disable=SC2154
# Harken's own small builds of FFmpeg and ICU, for this machine or, where $triplet is set, for Windows.
# Their files and symbols have names of their own, so a program can load the system's copies as well.

triplet=""

# describe MODULE VERSION LIBS [CFLAGS]: for pkg-config, wherever $prefix is copied to.
# shellcheck disable=SC2016 # pkg-config fills in the folder.
describe() {
  printf '%s\n' "Name: $1" "Description: As Harken carries it" "Version: $2" \
    'Libs: -L${pcfiledir}/.. '"$3" 'Cflags: -I${pcfiledir}/../../include '"${4:-}" \
    >"$prefix/lib/pkgconfig/$1.pc"
}

# Audio in, and nothing else: no video decoder, no encoder, and no way to open a file or an address.
# shellcheck disable=SC2016 # The loader fills in $ORIGIN.
build_ffmpeg() {
  local name target=() private=()
  local demuxers=(aac ac3 aiff amr amrnb amrwb ape asf au avi avr caf dsf dss dts dtshd dv eac3 epaf
    flac flv g722 g723_1 g726 g726le g729 gsm iff ircam loas matroska mlp mov mp3 mpc mpc8 mpegps
    mpegts mxf nistsphere nut ogg oma pcm_alaw pcm_mulaw pvf qcp rm sds shorten sln sox spdif tak
    truehd tta voc w64 wav wtv wv wve xwma
    # MPEG streams ask these whether a track is video.
    h264 hevc m4v mpegvideo)
  local parsers=(aac aac_latm ac3 amr cook dca dvaudio flac g723_1 g729 gsm mlp mpegaudio opus sipr
    tak vorbis)
  local decoders=(aac aac_latm ac3 acelp_kelvin 'adpcm_*' alac als amrnb amrwb ape 'atrac*' cook dca
    'dsd_*' dss_sp dst dvaudio eac3 'eightsvx_*' evrc flac g723_1 g729 gsm gsm_ms iac ilbc imc mace3
    mace6 metasound mlp mp1float mp2float mp3adufloat mp3float mp3on4float mpc7 mpc8 msnsiren
    nellymoser on2avc opus 'pcm_*' qcelp qdm2 qdmc ra_144 ra_288 ralf s302m shorten sipr siren speex
    tak truehd truespeech tta twinvq vorbis wavpack wmalossless wmapro wmav1 wmav2 wmavoice)
  if [ -n "$triplet" ]; then
    # The linker finds these before the DLLs of the same names.
    mkdir static
    ln -s "/usr/$triplet"/lib/lib{z,pthread}.a static
    target=(--arch=x86_64 --target-os=mingw32 --cross-prefix="$triplet-" --cc="$triplet-gcc-posix"
      "--extra-cflags=-Wa,-muse-unaligned-vector-move" --extra-ldflags="-Lstatic -static-libgcc")
  else
    private=("VERSION_SCRIPT_POSTPROCESS_CMD=sed s/^LIB/HARKEN_LIB/")
  fi
  set -- --prefix=/ --build-suffix=-harken --enable-shared --enable-zlib "${target[@]}" \
    --disable-{static,everything,autodetect,programs,doc,debug,network,iconv,avdevice,avfilter,swscale} \
    --enable-demuxer="$(IFS=, && echo "${demuxers[*]}")" \
    --enable-parser="$(IFS=, && echo "${parsers[*]}")" \
    --enable-decoder="$(IFS=, && echo "${decoders[*]}")"
  ./configure "$@"
  grep -q '^#define FFMPEG_LICENSE "LGPL version 2.1 or later"' config.h
  LD_RUN_PATH='$ORIGIN' make -j "$(jobs_wanted)" "${private[@]}"
  rm -f "$prefix"/{bin,lib}/*{avcodec,avformat,avutil,swresample}*
  make install-libs install-headers DESTDIR="$prefix"
  for name in avcodec avformat avutil swresample; do
    describe "lib$name" "$(sed -n "s/^lib${name}_VERSION=//p" "lib$name/lib$name.version")" \
      "-l$name-harken"
  done
  {
    printf 'FFmpeg %s, under the GNU Lesser General Public License 2.1 or later, configured with\n\n' \
      "$(cat RELEASE)"
    sed -n 's/^FFMPEG_CONFIGURATION=/.\/configure /p' ffbuild/config.mak
    echo
    cat LICENSE.md COPYING.LGPLv2.1
  } >notice
}

# The common library alone. Of 30 MB of data it keeps what finds the ends of words and lines.
# shellcheck disable=SC2191 # These are options, not indices.
build_icu() {
  local data version major compiler=(g++ -fPIC)
  local used='^(brkitr/|nfkc\.nrm|(cnvalias|uemoji|ulayout)\.icu)'
  local defines=(-DU_HAVE_LIB_SUFFIX=1 -DU_LIB_SUFFIX_C_NAME=_harken -DU_CHARSET_IS_UTF8=1
    -DUCONFIG_NO_{FILE_IO,IDNA,LEGACY_CONVERSION,SERVICE}=1)
  if [ -n "$triplet" ]; then
    compiler=("$triplet-g++-posix")
    defines+=(-DU_STATIC_IMPLEMENTATION)
  fi
  version=$(sed -n 's/^#define U_ICU_VERSION "\(.*\)"/\1/p' source/common/unicode/uvernum.h)
  major=${version%%.*}
  data=icudt${major}l.dat
  PATH=$PATH:/usr/sbin
  icupkg --list "source/data/in/$data" | grep -Ev "$used" >unused.txt
  icupkg --remove unused.txt "source/data/in/$data" "$data"
  genccode "$data"
  compiler+=(-c -Isource/common)
  "${compiler[@]}" -x c "-Dicudt${major}l_dat=icudt_harken${major}_dat" "icudt${major}l_dat.c"
  printf '%s\n' source/common/*.cpp | xargs -n 1 -P "$(jobs_wanted)" "${compiler[@]}" -std=c++17 \
    -O2 -fvisibility=hidden -DU_COMMON_IMPLEMENTATION -DU_ENABLE_DYLOAD=0 "${defines[@]}"
  rm -rf "$prefix"/lib/libicu* "$prefix/include/unicode"
  if [ -n "$triplet" ]; then
    "$triplet-ar" rcs "$prefix/lib/libicuuc-harken.a" ./*.o
  else
    g++ -shared -s -Wl,-z,defs,-soname,"libicuuc-harken.so.$major" ./*.o \
      -o "$prefix/lib/libicuuc-harken.so.$major"
    ln -s "libicuuc-harken.so.$major" "$prefix/lib/libicuuc-harken.so"
  fi
  cp -R source/common/unicode "$prefix/include"
  describe icu-uc "$version" -licuuc-harken "${defines[*]}"
  cp LICENSE notice
}

want_source_tools() {
  want dpkg-dev make zlib1g-dev
  if [ "$(uname -m)" = x86_64 ]; then want nasm; fi
}

# carry NAME...: builds them in the cache, and gives the build a copy, which outlives the cache.
carry() {
  local name prefix workshop=$cache/carried
  mkdir -p "$workshop"
  (
    flock 8
    for name; do
      prefix=$workshop/$name
      build_if_stale "$name" 8>&- || exit
    done
    rm -rf "$build/carried"
    mkdir "$build/carried"
    for name; do cp -a "$workshop/$name"/{include,lib,licences} "$build/carried" || exit; done
  ) 8>"$workshop/lock" || return
  cmake_option -DHARKEN_CARRIED="$build/carried"
}

# A distribution's FFmpeg brings so many libraries that it slows every start.
prefers_own_ffmpeg() { [ -z "${HARKEN_SYSTEM_FFMPEG:-}" ] && have apt-get; }
want_system_ffmpeg() { want libavformat-dev libswresample-dev; }

prepare_ffmpeg() {
  if prefers_own_ffmpeg; then
    if carry ffmpeg; then return; fi
    say "the system's FFmpeg libraries are used instead"
    want_system_ffmpeg
    install_packages
  fi
  cmake_option -DHARKEN_CARRIED=
}

# For what is passed on to others: never the system's FFmpeg, which may be under the GPL.
prepare_to_package() {
  prepare
  want_source_tools
  want icu-devtools
  install_packages
  carry ffmpeg icu || die "a package needs its own FFmpeg and ICU; the reasons are above"
  configure
}
