include(CheckIncludeFileCXX)
check_include_file_cxx(sys/rseq.h TW_HAS_RSEQ_HEADER)
if(NOT EXISTS ${TW_ARCH_DIR}/trampoline.S OR NOT TW_HAS_RSEQ_HEADER)
  message(STATUS "Leaving out the guest tests, which need x86-64 and glibc 2.35")
  return()
endif()

# It supplies its own on_interrupt, so it takes the interrupter and the trampoline without the rest of their part.
add_executable(module_test administrator_test.cpp delivery_test.cpp lifetime_test.cpp probes.S rate_test.cpp
               registers_test.cpp requests_test.cpp support.cpp
               ${PROJECT_SOURCE_DIR}/preempt/kmod_interrupter.cpp ${TW_ARCH_DIR}/features.cpp
               ${TW_ARCH_DIR}/trampoline.S)
tw_own_target(module_test)
target_link_libraries(module_test PRIVATE GTest::gtest)

# tw_add_guest_test(name series labels...): test_NAME.py on that series of Linux, which fetch-kernel must have fetched.
function(tw_add_guest_test name series)
  add_test(NAME guest.${name}.${series}
           COMMAND ${CMAKE_COMMAND} -E env TW_BUILD_DIR=${PROJECT_BINARY_DIR} TW_GUEST_SERIES=${series}
                   ${TW_PYTHON} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(guest.${name}.${series} PROPERTIES LABELS "guest;${ARGN}" TIMEOUT 1800 RUN_SERIAL ON
                       SKIP_REGULAR_EXPRESSION "SKIPPED .* cannot run a guest")
endfunction()

foreach(name sources module programs numa)
  tw_add_guest_test(${name} 6.1)
  tw_add_guest_test(${name} 6.12 slow)
endforeach()
tw_add_guest_test(runner 6.1)
tw_add_guest_test(emulator 6.12 slow)
# Its storms of interrupts are sized for real hardware.
tw_add_guest_test(preempt 6.1 slow)
