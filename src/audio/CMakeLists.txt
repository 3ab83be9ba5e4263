pkg_check_modules(libav REQUIRED IMPORTED_TARGET GLOBAL
                  libavformat>=58.76 libavcodec libavutil libswresample)
# Only PortAudio's header: the library is loaded when a microphone is opened.
find_path(PORTAUDIO_INCLUDE_DIR portaudio.h REQUIRED)
harken_part(audio PkgConfig::libav PkgConfig::icu)
target_include_directories(harken_audio SYSTEM PRIVATE ${PORTAUDIO_INCLUDE_DIR})
target_compile_options(harken_audio PRIVATE -O3)
