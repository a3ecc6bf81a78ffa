# Models as users write them. `./dev bench --against` builds this folder alone, against an installed TimeWarp.
cmake_minimum_required(VERSION 3.25)
project(Workloads CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(TimeWarp REQUIRED PATHS ${TIMEWARP_PREFIX} NO_DEFAULT_PATH)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  tw_add_model(workload_${name} ${source})
  set_target_properties(workload_${name} PROPERTIES OUTPUT_NAME ${name})
  if(NOT PROJECT_IS_TOP_LEVEL)
    tw_warnings(workload_${name})
    add_dependencies(benchmarks workload_${name})
  endif()
endforeach()
