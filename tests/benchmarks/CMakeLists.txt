find_package(benchmark REQUIRED)

# The target `benchmarks` is all that ./dev bench runs.
add_custom_target(benchmarks)
add_dependencies(benchmarks baseline transport_benchmark tw-pcs tw-phold tw-datastore tw-traffic model_surprises)
if(TW_HAS_STORE_HOOKS)
  add_dependencies(benchmarks tw-phold-hooks)
endif()

# The yardstick takes the compiler's defaults, as a program written without this project would.
add_executable(baseline baseline.cpp)

add_executable(channel_rate EXCLUDE_FROM_ALL channel_rate.cpp)
tw_own_target(channel_rate)
target_link_libraries(channel_rate PRIVATE tw_engine)
add_dependencies(benchmarks channel_rate model_coarse)

tw_add_model(mm1 EXCLUDE_FROM_ALL processes/mm1.cpp)
tw_warnings(mm1)
add_dependencies(benchmarks mm1 model_clinic)

tw_add_model(short_runs EXCLUDE_FROM_ALL short_runs.cpp)
tw_own_target(short_runs)
add_dependencies(benchmarks short_runs)

file(GLOB sources CONFIGURE_DEPENDS *_benchmark.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  tw_own_target(${name})
  target_link_libraries(${name} PRIVATE tw_engine benchmark::benchmark_main)
  add_dependencies(benchmarks ${name})
  list(APPEND part_benchmarks $<TARGET_FILE:${name}>)
endforeach()

# `./dev bench --against` looks for them there.
install(PROGRAMS $<TARGET_FILE:transport_benchmark> ${part_benchmarks}
        DESTINATION libexec/timewarp COMPONENT benchmarks EXCLUDE_FROM_ALL)

add_subdirectory(workloads EXCLUDE_FROM_ALL)

tw_add_pytests()
# It builds in this tree.
set_tests_properties(benchmarks.bench.slow PROPERTIES RUN_SERIAL ON)
