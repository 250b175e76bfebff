# `cmake --install`, the .deb and the wheel.
include(GNUInstallDirs)

# The man page and the completions come from the program's own table of options.
set(generated "${PROJECT_BINARY_DIR}/generated")
add_custom_command(
  OUTPUT "${generated}/tvtriage.1" "${generated}/tvtriage" "${generated}/_tvtriage"
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${generated}"
  COMMAND tvtriage generate man > "${generated}/tvtriage.1"
  COMMAND tvtriage generate bash > "${generated}/tvtriage"
  COMMAND tvtriage generate zsh > "${generated}/_tvtriage"
  DEPENDS tvtriage
  COMMENT "Generating the man page and completions")
add_custom_target(generated_pages ALL DEPENDS "${generated}/tvtriage.1")

set(share "${CMAKE_INSTALL_DATAROOTDIR}")
if(SKBUILD)
  set(share "${SKBUILD_DATA_DIR}/share")
  # pip puts scripts in PREFIX/bin and data in PREFIX, so the program itself can be on the path,
  # with no Python launcher to change a captured command's signals. Unlike RUNPATH, RPATH also
  # holds for the libraries' own libraries.
  if(APPLE)
    set(rpath "@loader_path/../lib/tvtriage")
  else()
    # The second is where the libraries lie within the wheel, for auditwheel.
    set(rpath "$ORIGIN/../lib/tvtriage:$ORIGIN/../data/lib/tvtriage")
    target_link_options(tvtriage PRIVATE -Wl,--disable-new-dtags)
  endif()
  set_target_properties(tvtriage PROPERTIES INSTALL_RPATH "${rpath}")
  install(TARGETS tvtriage DESTINATION "${SKBUILD_SCRIPTS_DIR}")
  install(CODE "set(program \"$<TARGET_FILE:tvtriage>\")
                set(installed \"${SKBUILD_SCRIPTS_DIR}/tvtriage\")
                set(rpath [[${rpath}]])
                set(data \"${SKBUILD_DATA_DIR}\")")
  install(SCRIPT "${CMAKE_CURRENT_LIST_DIR}/BundleLibraries.cmake")
else()
  install(TARGETS tvtriage)
endif()
install(FILES "${generated}/tvtriage.1" DESTINATION "${share}/man/man1")
install(FILES "${generated}/tvtriage" DESTINATION "${share}/bash-completion/completions")
# Debian's zsh looks in the first under /usr, and in the second under /usr/local.
foreach(folder IN ITEMS vendor-completions site-functions)
  install(FILES "${generated}/_tvtriage" DESTINATION "${share}/zsh/${folder}")
endforeach()
install(FILES LICENSE README.md DESTINATION "${share}/doc/tvtriage")
install(DIRECTORY docs DESTINATION "${share}/doc/tvtriage")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tvtriage project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
