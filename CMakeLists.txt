cmake_minimum_required(VERSION 3.25)
project(TimeWarp VERSION 0.1.0 LANGUAGES C CXX ASM)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Parts.cmake)
include(cmake/TimeWarpModel.cmake)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
foreach(part preempt comm nic-offload engine models tools)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()
unset(CMAKE_RUNTIME_OUTPUT_DIRECTORY)

enable_testing()
add_subdirectory(tests)
