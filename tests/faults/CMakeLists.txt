# faults/libvulkan.so.1, which test_device.py puts between the command and the real loader.
find_library(HARKEN_VULKAN_LOADER libvulkan.so.1)
if(NOT TARGET harken_vulkan OR NOT HARKEN_VULKAN_LOADER)
  return()
endif()

add_library(failing_vulkan MODULE failing_vulkan.cpp)
set_target_properties(failing_vulkan PROPERTIES OUTPUT_NAME vulkan SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/faults)
target_include_directories(failing_vulkan SYSTEM PRIVATE
                           $<TARGET_PROPERTY:harken_vulkan,INCLUDE_DIRECTORIES>)
target_compile_definitions(failing_vulkan PRIVATE VK_NO_PROTOTYPES
                           REAL_LOADER="${HARKEN_VULKAN_LOADER}")
target_link_libraries(failing_vulkan PRIVATE ${CMAKE_DL_LIBS})
