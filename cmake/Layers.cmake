option(JOIN_SOURCES "Compile a folder's files in batches, which reads library headers less often" ON)

# Sets `result` to what to compile for the sources that follow. CMake's own unity builds include by
# absolute path, which would keep ccache from sharing objects between checkouts.
function(join_sources result)
  set(${result} ${ARGN} PARENT_SCOPE)
  if(NOT JOIN_SOURCES)
    return()
  endif()
  set(batch_size 7)
  set(units "")
  foreach(source IN LISTS ARGN)
    get_filename_component(folder "${source}" DIRECTORY)
    math(EXPR batch "(${count_${folder}} + 0) / ${batch_size}")
    math(EXPR count_${folder} "${count_${folder}} + 1")
    file(RELATIVE_PATH path "${CMAKE_CURRENT_BINARY_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}/${source}")
    string(APPEND text_of_${folder}${batch} "#include \"${path}\"\n")
    list(APPEND units "${folder}${batch}")
  endforeach()
  list(REMOVE_DUPLICATES units)
  set(files "")
  foreach(unit IN LISTS units)
    file(CONFIGURE OUTPUT "batch_${unit}.cpp" CONTENT "${text_of_${unit}}")
    list(APPEND files "${CMAKE_CURRENT_BINARY_DIR}/batch_${unit}.cpp")
  endforeach()
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# Makes the current folder a library. Its include path holds only a link to the folder itself,
# so including a header of a layer that is not listed under USES fails to compile.
function(add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;LIBRARIES")
  set(include_root "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${include_root}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${include_root}/${name}" SYMBOLIC)
  join_sources(sources ${arg_SOURCES})
  add_library(${name} STATIC ${sources})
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
