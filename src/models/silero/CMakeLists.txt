harken_part(silero PkgConfig::highway)
target_compile_options(harken_silero PRIVATE -O3)

include(silero.cmake)
harken_find_silero(silero_weights)
harken_embed(harken_silero ${silero_weights} harken_silero_weights)
