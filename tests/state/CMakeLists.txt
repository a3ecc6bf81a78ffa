function(tw_add_state_test name)
  add_executable(${name} ${ARGN})
  tw_own_target(${name})
  target_link_libraries(${name} PRIVATE tw_engine GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

tw_add_state_test(state_test allocation_test.cpp checkpoint_test.cpp footprint_test.cpp large_pages_test.cpp
                  tracker_test.cpp)
target_link_options(state_test PRIVATE LINKER:--wrap=getpagesize LINKER:--wrap=madvise)
tw_add_state_test(numa_guest_test numa_guest_test.cpp)
tw_use_library(numa_guest_test NUMA numaif.h)

if(NOT TW_HAS_STORE_HOOKS)
  message(STATUS "Leaving out store_hooks_test: store hooks need GCC on x86-64")
  return()
endif()

# The checks are a target of their own, so that only hooked_code.cpp gets the hooks.
add_library(store_hooks_checks OBJECT store_hooks_test.cpp)
tw_own_target(store_hooks_checks)
target_link_libraries(store_hooks_checks PRIVATE tw_engine GTest::gtest)
tw_add_state_test(store_hooks_test hooked_code.cpp)
target_link_libraries(store_hooks_test PRIVATE store_hooks_checks)
target_compile_definitions(store_hooks_test PRIVATE _GLIBCXX_ASSERTIONS)
_tw_enable_store_hooks(store_hooks_test)
