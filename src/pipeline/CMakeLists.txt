find_package(PkgConfig REQUIRED)
pkg_check_modules(transcribe_libraries REQUIRED IMPORTED_TARGET GLOBAL libutf8proc libhwy)
harken_part(transcribe PkgConfig::transcribe_libraries)
set_source_files_properties(alignment.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
