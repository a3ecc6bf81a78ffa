find_package(GTest REQUIRED)
# Debian's pytest belongs to the system's Python, which need not be the first on PATH.
find_program(TW_PYTHON python3 HINTS /usr/bin REQUIRED)

# tw_add_pytests(): each test_NAME.py of this folder is the test FOLDER.NAME, and its cases that are marked slow are
# FOLDER.NAME.slow.
function(tw_add_pytests)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  file(GLOB files CONFIGURE_DEPENDS test_*.py)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  foreach(file ${files})
    string(REGEX REPLACE ".*/test_(.*)\\.py" "${folder}.\\1" name ${file})
    set(pytest ${CMAKE_COMMAND} -E env TW_BUILD_DIR=${PROJECT_BINARY_DIR} ${TW_PYTHON} -B -m pytest -q ${file})
    file(READ ${file} text)
    if(NOT text MATCHES "pytestmark = [^\n]*mark\\.slow")
      add_test(NAME ${name} COMMAND ${pytest} -m "not slow")
      set_tests_properties(${name} PROPERTIES TIMEOUT 600)
    endif()
    if(text MATCHES "mark\\.slow")
      add_test(NAME ${name}.slow COMMAND ${pytest} -m slow)
      set_tests_properties(${name}.slow PROPERTIES TIMEOUT 1800 LABELS slow)
    endif()
  endforeach()
endfunction()

tw_add_subfolders()
