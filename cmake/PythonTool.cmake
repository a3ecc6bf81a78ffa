include(GNUInstallDirs)

# tw_add_python_tool(tw-NAME): the package tw_NAME of this folder, and a program in bin/ that starts it.
function(tw_add_python_tool name)
  string(REPLACE "-" "_" package ${name})
  set(packages_dir ${CMAKE_INSTALL_DATADIR}/timewarp/python)
  set(launcher ${PROJECT_SOURCE_DIR}/cmake/launcher.py.in)
  set(permissions OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

  # In the build tree it runs from the sources.
  set(search_path ../python)
  configure_file(${launcher} ${PROJECT_BINARY_DIR}/bin/${name} @ONLY FILE_PERMISSIONS ${permissions})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${package} ${PROJECT_BINARY_DIR}/python/${package} SYMBOLIC)

  file(RELATIVE_PATH search_path ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/timewarp/python)
  configure_file(${launcher} ${name} @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/${name} TYPE BIN)
  install(DIRECTORY ${package} DESTINATION ${packages_dir} PATTERN __pycache__ EXCLUDE)
endfunction()
