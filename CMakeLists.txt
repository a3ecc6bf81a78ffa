cmake_minimum_required(VERSION 3.25)
project(TimeWarp VERSION 0.2.0 LANGUAGES C CXX ASM
        DESCRIPTION "Optimistic parallel discrete-event simulation with preemptive rollback")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  # On a cluster, MPI is seldom where the loader looks.
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()

include(cmake/Arch.cmake)
include(cmake/BuildTime.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Parts.cmake)
include(cmake/TimeWarpModel.cmake)

add_subdirectory(text)
add_subdirectory(preempt)
add_subdirectory(comm)
add_subdirectory(nic-offload)
add_subdirectory(engine)

# A project that embeds this one gets the engine and tw_add_model alone.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

include(cmake/PythonTool.cmake)
include(cmake/Install.cmake)
include(cmake/DebianPackage.cmake)
add_subdirectory(kmod)

block()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  add_subdirectory(models)
  add_subdirectory(tools)
endblock()

option(BUILD_TESTING "Build the tests and the benchmarks" ON)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
