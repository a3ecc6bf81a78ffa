# Each models/NAME.cpp, and each folder models/NAME/, is the target model_NAME and the harness's program("NAME").
function(tw_add_test_model name)
  tw_add_model(model_${name} ${ARGN})
  tw_own_target(model_${name})
  set_target_properties(model_${name} PROPERTIES OUTPUT_NAME ${name})
endfunction()

file(GLOB models CONFIGURE_DEPENDS models/*)
foreach(model ${models})
  cmake_path(GET model STEM name)
  if(IS_DIRECTORY ${model})
    file(GLOB sources CONFIGURE_DEPENDS ${model}/*.cpp)
    tw_add_test_model(${name} ${sources})
  elseif(model MATCHES "_hooks\\.cpp$")
    tw_add_test_model(${name} STORE_HOOKS ${model})
  elseif(model MATCHES "\\.cpp$")
    tw_add_test_model(${name} ${model})
  endif()
endforeach()

# It spells a destination in braces on purpose.
target_compile_options(model_scenarios PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-braced-scalar-init>)

tw_add_test_model(clinic_hooks STORE_HOOKS models/clinic.cpp)
tw_add_test_model(options_rebuilt models/options.cpp)
target_compile_definitions(model_options_rebuilt PRIVATE REBUILT)

foreach(preloaded no_locks count_mallocs)
  add_library(${preloaded} MODULE ${preloaded}.cpp)
  tw_own_target(${preloaded})
endforeach()

find_package(cereal REQUIRED)
find_package(fmt REQUIRED)
add_library(plugin MODULE plugin/plugin.cpp)
tw_own_target(plugin)
target_include_directories(plugin PRIVATE ${PROJECT_SOURCE_DIR}/engine/include)
target_link_libraries(plugin PRIVATE cereal::cereal fmt::fmt)
set_target_properties(plugin PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
add_dependencies(model_scenarios plugin)

tw_add_pytests()
# What the engine decides in these depends on having the cores to itself.
set_tests_properties(programs.placement programs.preemption PROPERTIES RUN_SERIAL ON)
