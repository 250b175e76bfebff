# Copies the libraries that `program` needs into the wheel's `data`, but for those that every system
# has. Each one's licence goes along, from its Debian or conda package.
cmake_policy(SET CMP0057 NEW)
file(GET_RUNTIME_DEPENDENCIES
  EXECUTABLES "${program}"
  RESOLVED_DEPENDENCIES_VAR libraries
  CONFLICTING_DEPENDENCIES_PREFIX twice
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so" "^/usr/lib/" "^/System/")
if(twice_FILENAMES)
  message(FATAL_ERROR "These libraries are found in more than one place: ${twice_FILENAMES}")
endif()
set(licences "${data}/share/doc/tvtriage/licences")
file(MAKE_DIRECTORY "${data}/lib/tvtriage" "${licences}")

function(copy_debian_licence name)
  find_program(dpkg dpkg-query)
  if(dpkg)
    execute_process(COMMAND "${dpkg}" --search "*/${name}" OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX REPLACE ":.*" "" owner "${owner}")
    if(EXISTS "/usr/share/doc/${owner}/copyright")
      file(COPY_FILE "/usr/share/doc/${owner}/copyright" "${licences}/${owner}")
    endif()
  endif()
endfunction()

# `path` is that of one of the package's files, from the environment's root.
function(copy_conda_licence records path)
  foreach(record IN LISTS records)
    file(READ "${record}" json)
    string(FIND "${json}" "\"${path}\"" found)
    if(found GREATER_EQUAL 0)
      string(JSON package GET "${json}" name)
      string(JSON unpacked GET "${json}" link source)
      if(EXISTS "${unpacked}/info/licenses")
        file(COPY "${unpacked}/info/licenses/" DESTINATION "${licences}/${package}")
      endif()
    endif()
  endforeach()
endfunction()

foreach(library IN LISTS libraries)
  get_filename_component(name "${library}" NAME)
  get_filename_component(folder "${library}" DIRECTORY)
  file(REAL_PATH "${library}" target)
  file(COPY_FILE "${target}" "${data}/lib/tvtriage/${name}")
  file(GLOB records "${folder}/../conda-meta/*.json")
  if(records)
    foreach(path IN ITEMS "lib/${name}" include/CLI/CLI.hpp include/nlohmann/json.hpp include/toml++/toml.h)
      if(NOT "${folder} ${path}" IN_LIST copied)
        list(APPEND copied "${folder} ${path}")
        copy_conda_licence("${records}" "${path}")
      endif()
    endforeach()
  else()
    copy_debian_licence("${name}")
  endif()
endforeach()

# A conda compiler adds its own folder to the program's search path.
if(NOT APPLE)
  file(RPATH_SET FILE "${installed}" NEW_RPATH "${rpath}")
endif()
