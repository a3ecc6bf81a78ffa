find_package(GTest REQUIRED)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

execute_process(COMMAND ${MPIEXEC_EXECUTABLE} --version OUTPUT_VARIABLE launcher_version ERROR_QUIET)
set(TW_MPIRUN ${MPIEXEC_EXECUTABLE})
if(launcher_version MATCHES "Open ?(MPI|RTE)")
  list(APPEND TW_MPIRUN --oversubscribe)
endif()

# What harness.py must know of this build.
_tw_has_store_hooks(TW_HAS_STORE_HOOKS)
get_target_property(TW_TRANSPORTS tw_comm TW_TRANSPORTS)
file(CONFIGURE OUTPUT build.txt @ONLY CONTENT [[
compiler=@CMAKE_CXX_COMPILER@
emulator=@CMAKE_CROSSCOMPILING_EMULATOR@
mpirun=@TW_MPIRUN@
processor=@CMAKE_SYSTEM_PROCESSOR@
store_hooks=@TW_HAS_STORE_HOOKS@
transports=@TW_TRANSPORTS@
]])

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

# What depends on the processor, and is quick enough to be run under an emulator.
add_custom_target(processor_tests)
add_dependencies(processor_tests engine_test preempt_test random_test state_test released_api tw-calibrate tw-datastore tw-pcs
                 tw-phold tw-traffic model_chain model_coarse model_dark_side model_hazards model_runaway model_saved
                 model_scenarios model_ties)
