# The simulated cluster. Its own copies of the mailboxes and ports take the place of the engine's, and let threads be
# switched on the way into and out of each of their functions.
set(shared_by_threads ${PROJECT_SOURCE_DIR}/engine/queue/mailbox.cpp ${PROJECT_SOURCE_DIR}/nic-offload/port.cpp)
add_library(tw_switch_points OBJECT ${shared_by_threads})
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  target_compile_options(tw_switch_points PRIVATE -finstrument-functions -finstrument-functions-exclude-file-list=.hpp,/c++/)
else()
  # Clang cannot leave out the headers' functions by name, but it inlines them.
  target_compile_options(tw_switch_points PRIVATE -finstrument-functions-after-inlining)
endif()
tw_own_target(tw_switch_points)
target_link_libraries(tw_switch_points PRIVATE tw_engine)
file(GLOB sources CONFIGURE_DEPENDS machine/*.cpp)
add_library(tw_simulated_machine OBJECT ${sources})
tw_own_target(tw_simulated_machine)
target_link_libraries(tw_simulated_machine PUBLIC tw_engine)
target_include_directories(tw_simulated_machine SYSTEM PUBLIC ${TW_BOOST_INCLUDE_DIR})
target_link_options(tw_simulated_machine INTERFACE LINKER:--wrap=_ZNSt6chrono3_V212steady_clock3nowEv)

add_library(tw_simulated_model OBJECT tester/model.cpp)
tw_own_target(tw_simulated_model)
_tw_enable_store_hooks(tw_simulated_model)
target_link_libraries(tw_simulated_model PRIVATE tw_engine)

file(GLOB sources CONFIGURE_DEPENDS tester/*.cpp)
list(FILTER sources EXCLUDE REGEX "/model\\.cpp$")
add_executable(tw-simulated ${sources})
tw_own_target(tw-simulated)
target_link_libraries(tw-simulated PRIVATE tw_simulated_machine tw_switch_points tw_simulated_model)
target_link_options(tw-simulated PRIVATE $<TARGET_PROPERTY:tw_simulated_model,LINK_OPTIONS>)
set_target_properties(tw_simulated_machine tw-simulated PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# Higher levels take much longer to compile, and gain little.
target_compile_options(tw_simulated_model PRIVATE -O1)
target_compile_options(tw-simulated PRIVATE -O1)

# Small models, each made to show one behaviour. Time is virtual here, so their figures are exact.
add_executable(scenario_test scenario_test.cpp multicast_test.cpp placing_test.cpp safe_window_test.cpp
               preemption_test.cpp)
tw_own_target(scenario_test)
target_link_libraries(scenario_test PRIVATE tw_simulated_machine tw_switch_points GTest::gtest_main)
target_compile_options(scenario_test PRIVATE -O1)
add_test(NAME simulated.scenarios COMMAND scenario_test)
set_tests_properties(simulated.scenarios PROPERTIES TIMEOUT 300 LABELS simulated)

function(tw_add_simulated_test name)
  add_test(NAME simulated.${name} COMMAND tw-simulated ${ARGN})
  set_tests_properties(simulated.${name} PROPERTIES TIMEOUT 900 LABELS simulated)
endfunction()

set(reached rollbacks abandoned resumed ticks ipis peek-hits faults-contained migrations packets-overtaken credit-refused
            low-memory-runs shuffled-runs rank-migrations pilots folded-runs resumed-runs failed-runs stopped-runs
            runs-with-safe-windows recoveries recoveries-by-restart steals runs-with-several-channels snapshots-at-a-time)
list(TRANSFORM reached PREPEND --reach=)
tw_add_simulated_test(cluster cluster ${reached} 1..2000)
tw_add_simulated_test(cluster.slow cluster 2001..3500)
set_property(TEST simulated.cluster.slow APPEND PROPERTY LABELS slow)
# Seeds that once failed. 12484: an avalanche of rollbacks behind a backlog of short packets. 1938: an
# anti-message that chased its message for ever. 1798233736502: pauses so frequent that the lead never adapted.
# A seed takes another course when the engine's timing changes, so tests/engine also tests each cure directly.
tw_add_simulated_test(regressions cluster 12484 1938 1798233736502)
tw_add_simulated_test(replay cluster --twice 3501..3560)
tw_add_simulated_test(threads threads --reach=migrations --reach=steals --reach=abandoned --reach=ticks --reach=ipis 1..40)
tw_add_simulated_test(wire wire --reach=accepted --reach=refused 1..1000)
tw_add_simulated_test(snapshot snapshot --reach=accepted --reach=refused 1..60)
