file(GLOB sources CONFIGURE_DEPENDS *.cpp)
harken_test_program(options_tests ${sources} LIBRARIES harken_commands harken_server fmt::fmt)
add_test(NAME options COMMAND options_tests)
