find_package(ZLIB REQUIRED)
harken_part(runtime ZLIB::ZLIB)
