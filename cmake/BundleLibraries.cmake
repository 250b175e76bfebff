# Copies the libraries that `program` needs into the wheel's `data`, but for those that every Linux
# system has. Where dpkg knows a library's licence, that goes along.
file(GET_RUNTIME_DEPENDENCIES
  EXECUTABLES "${program}"
  RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
find_program(dpkg dpkg-query)
file(MAKE_DIRECTORY "${data}/lib/tvtriage" "${data}/share/doc/tvtriage/licences")
foreach(library IN LISTS libraries)
  get_filename_component(name "${library}" NAME)
  file(REAL_PATH "${library}" target)
  file(COPY_FILE "${target}" "${data}/lib/tvtriage/${name}")
  if(dpkg)
    execute_process(COMMAND "${dpkg}" --search "*/${name}" OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX REPLACE ":.*" "" owner "${owner}")
    if(EXISTS "/usr/share/doc/${owner}/copyright")
      file(COPY_FILE "/usr/share/doc/${owner}/copyright"
           "${data}/share/doc/tvtriage/licences/${owner}")
    endif()
  endif()
endforeach()
