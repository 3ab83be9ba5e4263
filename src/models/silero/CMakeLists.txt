find_path(PORTAUDIO_INCLUDE_DIR portaudio.h REQUIRED)
harken_part(live PkgConfig::audio_libraries)
target_include_directories(harken_live SYSTEM PRIVATE ${PORTAUDIO_INCLUDE_DIR})
