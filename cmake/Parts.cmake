# tw_own_target(target): the settings of all of this project's own code.
function(tw_own_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Werror -ffp-contract=off)
endfunction()

# tw_add_part(target): a static library of every source file at or below this folder.
function(tw_add_part target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.S)
  add_library(${target} STATIC ${sources})
  tw_own_target(${target})
endfunction()
