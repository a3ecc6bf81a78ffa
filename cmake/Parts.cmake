# tw_warnings(target): ./dev makes them errors. A plain build does not, since a user's compiler may have new ones.
function(tw_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow)
  # Clang blames the caller of std::stable_sort for what libstdc++ 12 does within it.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-deprecated-declarations>)
endfunction()

# tw_own_target(target): the settings of code that may see the whole tree.
function(tw_own_target target)
  tw_warnings(${target})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -ffp-contract=off ${TW_SIGNED_CHAR})
endfunction()

# tw_add_part(target): a static library of every source file at or below this folder, apart from preempt/arch/.
function(tw_add_part target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.S)
  list(FILTER sources EXCLUDE REGEX "/preempt/arch/[^/]+/(store_hooks/)?[^/]+$")
  add_library(${target} STATIC ${sources})
  tw_own_target(${target})
  # An embedding project that names no build type still gets a fast engine.
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
  target_compile_definitions(${target} PRIVATE $<$<CONFIG:>:NDEBUG>)
  set_property(GLOBAL APPEND PROPERTY TW_PARTS ${target})
endfunction()

# tw_add_subfolders(): each folder here that has a CMakeLists.txt.
function(tw_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
