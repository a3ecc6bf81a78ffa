# Tests that count what grows with the layout, on the simulated cluster. None reads a clock.

function(tw_add_scale_test name)
  add_executable(${name}_scale_test ${name}_test.cpp ${ARGN})
  tw_own_target(${name}_scale_test)
  target_link_libraries(${name}_scale_test PRIVATE tw_simulated_machine GTest::gtest_main)
  add_test(NAME scale.${name} COMMAND ${name}_scale_test --gtest_filter=-*.Slow*)
  add_test(NAME scale.${name}.slow COMMAND ${name}_scale_test --gtest_filter=*.Slow*)
  set_tests_properties(scale.${name} PROPERTIES TIMEOUT 600 LABELS scale)
  set_tests_properties(scale.${name}.slow PROPERTIES TIMEOUT 1800 LABELS "scale;slow")
endfunction()

tw_add_scale_test(ranks heap_meter.cpp page_pool_test.cpp)
target_link_options(ranks_scale_test PRIVATE LINKER:--wrap=pthread_mutex_lock LINKER:--wrap=pthread_mutex_unlock
                    LINKER:--wrap=madvise)
set_source_files_properties(workers_test.cpp ranks_test.cpp PROPERTIES COMPILE_OPTIONS -O1)

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  message(STATUS "Leaving out workers_scale_test, which borrows the calls that GCC makes for ThreadSanitizer")
  return()
endif()

# The code that every event, batch or GVT round runs, compiled so that each access to memory calls cache_lines.cpp.
file(GLOB watched CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/engine/queue/*.cpp
     ${PROJECT_SOURCE_DIR}/engine/gvt/*.cpp ${PROJECT_SOURCE_DIR}/nic-offload/*.cpp)
foreach(file host/payload_pool lp/load_sampler rollback/event_log rollback/history_table rollback/rollback_log
             run/control_pass run/pause_coordinator worker/activation worker/executor worker/handlers worker/scheduler
             worker/throttle worker/worker)
  list(APPEND watched ${PROJECT_SOURCE_DIR}/engine/${file}.cpp)
endforeach()
add_library(tw_watched_engine OBJECT ${watched})
tw_own_target(tw_watched_engine)
target_link_libraries(tw_watched_engine PRIVATE tw_engine)
target_compile_options(tw_watched_engine PRIVATE -O1 -fsanitize=thread -U__SANITIZE_THREAD__ -DTW_NO_SANITIZER_RUNTIME
                       -Wno-tsan)
set_target_properties(tw_watched_engine PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)

tw_add_scale_test(workers cache_lines.cpp $<TARGET_OBJECTS:tw_watched_engine>)
target_link_options(workers_scale_test PRIVATE LINKER:--wrap=pthread_mutex_unlock LINKER:--wrap=munmap)
