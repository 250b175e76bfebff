# A tuner's C++ registers itself as the program starts. Nothing refers to it, so its objects are
# linked whole.
add_library(tuners INTERFACE)
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  get_filename_component(folder "${list}" DIRECTORY)
  get_filename_component(name "${folder}" NAME)
  add_subdirectory(${name})
  target_sources(tuners INTERFACE $<TARGET_OBJECTS:${name}>)
  target_link_libraries(tuners INTERFACE ${name})
endforeach()
