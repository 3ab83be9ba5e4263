# harken::harken. Each folder is an object library that finds its own dependencies.
add_library(harken STATIC)
add_library(harken::harken ALIAS harken)
set_target_properties(harken PROPERTIES OUTPUT_NAME harken_engine EXPORT_NAME engine)
target_include_directories(harken PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(harken PUBLIC harken::kernels)

# harken_part(NAME [LIBRARIES...]): the object library harken_NAME, from this folder's sources.
function(harken_part name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(harken_${name} OBJECT ${sources})
  target_include_directories(harken_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include
                             ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/kernels/include)
  target_link_libraries(harken_${name} PRIVATE fmt::fmt ${ARGN})
  target_sources(harken PRIVATE $<TARGET_OBJECTS:harken_${name}>)
  # Once installed, cmake/harken-config.cmake finds the libraries again.
  target_link_libraries(harken PRIVATE fmt::fmt Threads::Threads "$<BUILD_INTERFACE:${ARGN}>")
endfunction()

harken_add_parts(platform audio model network decode transcribe output engine live)
if(NOT SKBUILD)
  add_subdirectory(c_api)
endif()
