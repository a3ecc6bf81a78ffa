tw_add_model(library_test harness_test.cpp run_test.cpp ranks_test.cpp)
tw_own_target(library_test)
# Optimising would take longer than the tests do.
target_compile_options(library_test PRIVATE -O0)
target_link_libraries(library_test PRIVATE GTest::gtest_main MPI::MPI_CXX)
# test_ranks.py starts the rest.
add_test(NAME library COMMAND library_test --gtest_filter=-OnRanks.*)
# A thread's cache of freed blocks would look like a leak.
set_tests_properties(library PROPERTIES TIMEOUT 300 ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)

tw_add_pytests()
