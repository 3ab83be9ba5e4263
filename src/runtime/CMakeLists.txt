find_package(ZLIB REQUIRED)
harken_part(decode ZLIB::ZLIB)
