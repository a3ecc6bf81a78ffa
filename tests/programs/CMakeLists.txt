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

tw_add_test_model(options_rebuilt models/options.cpp)
target_compile_definitions(model_options_rebuilt PRIVATE REBUILT)

add_library(no_locks MODULE no_locks.cpp)
tw_own_target(no_locks)

tw_add_pytests()
