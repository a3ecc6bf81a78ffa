# CLI11, nlohmann-json and Boost.Multiprecision are headers alone, so a model's build needs none of them.
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(TW_HWLOC_LIBRARY hwloc REQUIRED)
target_link_libraries(tw_engine PRIVATE $<BUILD_INTERFACE:CLI11::CLI11> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
                                        ${TW_HWLOC_LIBRARY})
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/version.cpp PROPERTIES COMPILE_DEFINITIONS
                                                                             TW_VERSION="${PROJECT_VERSION}")
# Optimising these libraries' templates fully would take longer than building the rest of the engine. The first file
# runs once; the other two run once for each tally.
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/results_json.cpp
                            ${CMAKE_CURRENT_LIST_DIR}/../output/distribution_moments.cpp PROPERTIES COMPILE_OPTIONS -O1)
