# A modeller's own project. It finds an installed TimeWarp, or fetches the source if given a git URL.
cmake_minimum_required(VERSION 3.25)
project(Rally CXX)

if(TIMEWARP_URL)
  include(FetchContent)
  FetchContent_Declare(TimeWarp GIT_REPOSITORY ${TIMEWARP_URL} GIT_TAG main)
  FetchContent_MakeAvailable(TimeWarp)
else()
  find_package(TimeWarp 0.1 REQUIRED)
endif()

tw_add_model(rally rally.cpp)
tw_add_model(rally_hooks STORE_HOOKS rally.cpp)

foreach(mistake MISSING_HANDLER UNSENDABLE_EVENT UNSENDABLE_SEND POINTER_IN_EVENT)
  tw_add_model(${mistake} EXCLUDE_FROM_ALL mistakes.cpp)
  target_compile_definitions(${mistake} PRIVATE ${mistake})
endforeach()

foreach(mistake AWAITED_NUMBER AWAITED_VARIABLE CONDITION_AS_VALUE TEMPORARY_ITEM COPIED_CAPTURE FIRST_OF_A_NUMBER)
  tw_add_model(${mistake} EXCLUDE_FROM_ALL process_mistakes.cpp)
  target_compile_definitions(${mistake} PRIVATE ${mistake})
endforeach()
