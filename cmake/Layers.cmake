# Adds the folder's C++ files to a target. Each subfolder is compiled as one unit, which halves the
# build; names in unnamed namespaces must therefore differ within a subfolder.
function(add_sources target folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    get_filename_component(subfolder "${source}" DIRECTORY)
    get_filename_component(group "${subfolder}" NAME)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
  endforeach()
endfunction()

# Makes the current folder a library. Its include path holds only a link to the folder itself,
# so including a header of a layer that is not listed under USES fails to compile.
function(add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  set(include_root "${PROJECT_BINARY_DIR}/include/${name}")
  get_filename_component(link_folder "${include_root}/${folder}" DIRECTORY)
  file(MAKE_DIRECTORY "${link_folder}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${include_root}/${folder}" SYMBOLIC)
  add_library(${name} STATIC)
  add_sources(${name} "${CMAKE_CURRENT_SOURCE_DIR}")
  target_include_directories(${name} PUBLIC "${include_root}")
  target_link_libraries(${name} PUBLIC ${arg_USES} ${arg_LIBRARIES})
endfunction()

# Defines `std::span<const EmbeddedFile> tvtriage::<function>()` in a layer. Patterns follow.
function(embed_files layer function folder)
  list(TRANSFORM ARGN PREPEND "${folder}/" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${patterns})
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp")
  set(script "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DFUNCTION=${function}" "-DFOLDER=${folder}" "-DFILES=${files}"
            "-DOUTPUT=${output}" -P "${script}"
    DEPENDS ${files} "${script}"
    COMMENT "Embedding ${function}"
    VERBATIM)
  target_sources(${layer} PRIVATE "${output}")
endfunction()
