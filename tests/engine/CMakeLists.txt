add_executable(engine_test queue_test.cpp gvt_test.cpp links_test.cpp load_balancer_test.cpp
               optimism_test.cpp worker_test.cpp partition_test.cpp throttle_test.cpp controllers_test.cpp
               background_sink_test.cpp shared_data_test.cpp placement_test.cpp window_policy_test.cpp
               payload_pool_test.cpp mail_pools_test.cpp progress_thread_test.cpp
               duration_average_test.cpp padding_test.cpp)
tw_own_target(engine_test)
target_link_libraries(engine_test PRIVATE tw_engine GTest::gmock GTest::gtest_main)
add_test(NAME engine COMMAND engine_test)
set_tests_properties(engine PROPERTIES TIMEOUT 300)
