# The network side of `harken serve` and `harken live`.
find_path(BEAST_INCLUDE_DIR boost/beast/version.hpp REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp net/*.cpp whisper_cpp/*.cpp)
add_library(harken_server STATIC ${sources})
target_include_directories(harken_server PUBLIC .. PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(harken_server SYSTEM PRIVATE ${BEAST_INCLUDE_DIR})
target_link_libraries(harken_server PUBLIC harken::harken
                      PRIVATE nlohmann_json::nlohmann_json fmt::fmt Threads::Threads)
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  # Older versions of Asio would reach for std::result_of, which libc++ has removed.
  target_compile_definitions(harken_server PRIVATE BOOST_ASIO_HAS_STD_INVOKE_RESULT)
endif()
if(WIN32)
  # With completion ports, Asio cannot wait for a listening socket and starts a thread for each loop.
  target_compile_definitions(harken_server PRIVATE BOOST_ASIO_DISABLE_IOCP)
  target_link_libraries(harken_server PRIVATE ws2_32 mswsock)
endif()
set_source_files_properties(wyoming.cpp PROPERTIES COMPILE_DEFINITIONS
                            HARKEN_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and Beast builds twice as fast this way.
target_compile_options(harken_server PRIVATE $<$<CONFIG:Release>:-O1>)

file(GLOB assets CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/web web/*)
foreach(asset IN LISTS assets)
  string(MAKE_C_IDENTIFIER harken_web_${asset} symbol)
  harken_embed(harken_server web/${asset} ${symbol})
  string(APPEND asset_list "ASSET(${symbol}, \"${asset}\")\n")
endforeach()
file(CONFIGURE OUTPUT asset_list.inc CONTENT "${asset_list}")
