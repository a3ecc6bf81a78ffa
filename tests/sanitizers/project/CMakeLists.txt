# The engine and a few models, all built with -fsanitize=${SANITIZERS}.
cmake_minimum_required(VERSION 3.25)
project(Sanitized LANGUAGES C CXX ASM)

cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
# A build type with no flags of its own: assertions stay on, and optimising would take longer than the runs.
set(CMAKE_BUILD_TYPE Sanitized)
add_compile_options(-g1 -fsanitize=${SANITIZERS} -fno-sanitize-recover=all)
add_link_options(-fsanitize=${SANITIZERS})
set(TW_WITH_UCX OFF)
set(TW_WITH_OFI OFF)
add_subdirectory(${root} timewarp)

# Its signal handlers rely on inlining to stay out of ThreadSanitizer's runtime.
target_compile_options(tw_preempt PRIVATE -O1)

foreach(name chain coarse queue saved ties)
  tw_add_model(${name} ${root}/tests/programs/models/${name}.cpp)
endforeach()
