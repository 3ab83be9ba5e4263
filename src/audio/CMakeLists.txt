find_package(PkgConfig REQUIRED)
pkg_check_modules(audio_libraries REQUIRED IMPORTED_TARGET GLOBAL
                  libavformat>=58.76 libavcodec libavutil libswresample icu-uc libhwy)
harken_part(audio PkgConfig::audio_libraries)
target_compile_options(harken_audio PRIVATE -O3)

include(silero.cmake)
harken_find_silero(silero_weights)
harken_embed(harken_audio ${silero_weights} harken_silero_weights)
