# Most of a source file's compile time goes on the standard library's headers and templates. These share that work.

# tw_compile_by_folder(target [APART regex...]): compiles the target's C++ sources of each folder as one unit. A source
# stays apart if it has options of its own or matches a regex, and so do the *_hooks.cpp, which define functions of the
# C and C++ libraries. CMake's own unity build would put its units before the target's other objects.
function(tw_compile_by_folder target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" APART)
  list(JOIN arg_APART "|" apart)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "_hooks\\.cpp$")
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
    set(own)
    foreach(property COMPILE_OPTIONS COMPILE_DEFINITIONS HEADER_FILE_ONLY)
      get_property(value SOURCE ${source} PROPERTY ${property})
      list(APPEND own ${value})
    endforeach()
    if(own OR (apart AND name MATCHES "${apart}"))
      continue()
    endif()
    cmake_path(GET name PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER ${folder} unit)
    list(APPEND units ${unit})
    string(APPEND text_${unit} "#include \"${name}\"\n")
    set_source_files_properties(${source} PROPERTIES HEADER_FILE_ONLY ON)
  endforeach()
  list(REMOVE_DUPLICATES units)
  foreach(unit ${units})
    set(file ${CMAKE_CURRENT_BINARY_DIR}/units/${target}/${unit}.cpp)
    file(CONFIGURE OUTPUT ${file} CONTENT "${text_${unit}}")
    target_sources(${target} PRIVATE ${file})
  endforeach()
  # GCC takes a source that is included for a header, where a private type in a member would be a mistake.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endfunction()

# tw_precompile_common_headers(target): a source with options of its own does without them.
function(tw_precompile_common_headers target)
  foreach(header algorithm chrono cmath deque filesystem fmt/format.h functional map memory mutex optional span thread
                 vector)
    target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
  endforeach()
  # Without this a compiler cache never finds Clang's file unchanged.
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    get_property(options SOURCE ${source} PROPERTY COMPILE_OPTIONS)
    if(options)
      set_source_files_properties(${source} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endfunction()
