find_path(GTEST_SOURCE_DIR src/gtest-all.cc PATHS /usr/src/googletest/googletest REQUIRED)
if(NOT TARGET gtest_main)
  add_library(gtest_main STATIC ${GTEST_SOURCE_DIR}/src/gtest-all.cc
              ${GTEST_SOURCE_DIR}/src/gtest_main.cc)
  target_include_directories(gtest_main SYSTEM PUBLIC ${GTEST_SOURCE_DIR}/include
                             PRIVATE ${GTEST_SOURCE_DIR})
  target_compile_options(gtest_main PRIVATE -O0)
  add_library(GTest::gtest_main ALIAS gtest_main)
endif()
set(GTest_FOUND TRUE)
