# CLI11, nlohmann-json and Boost.Multiprecision are headers alone, so a model's build needs none of them.
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
tw_use_library(tw_engine HWLOC hwloc.h hwloc)
target_link_libraries(tw_engine PRIVATE $<BUILD_INTERFACE:CLI11::CLI11> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/version.cpp PROPERTIES COMPILE_DEFINITIONS
                                                                             TW_VERSION="${PROJECT_VERSION}")
# Optimising these libraries' templates fully would take longer than building the rest of the engine. The first file
# runs once; the other two run once for each tally.
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/results_json.cpp
                            ${CMAKE_CURRENT_LIST_DIR}/../output/exact_figures.cpp PROPERTIES COMPILE_OPTIONS -O1)
