add_executable(app_test collective_test.cpp gtest_hooks_test.cpp host_test.cpp idler_test.cpp input_test.cpp
               output_test.cpp process_hooks_test.cpp statistics_test.cpp summary_test.cpp)
tw_own_target(app_test)
target_link_libraries(app_test PRIVATE tw_engine GTest::gtest_main)
add_test(NAME app COMMAND app_test)
set_tests_properties(app PROPERTIES TIMEOUT 120)
