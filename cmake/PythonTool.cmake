include(GNUInstallDirs)

# The Python of the tests, and of the tools where the one on PATH will not do: that of an active environment, or else the
# system's, to which a distribution's libraries belong.
find_program(TW_PYTHON python3 HINTS ENV VIRTUAL_ENV ENV CONDA_PREFIX /usr PATH_SUFFIXES bin REQUIRED)

# tw_add_python_tool(tw-NAME libraries...): the package tw_NAME of this folder, and a program in bin/ that starts it.
function(tw_add_python_tool name)
  string(REPLACE "-" "_" package ${name})
  list(JOIN ARGN " " libraries)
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
