# The libraries that come with no CMake package. Each may have a prefix of its own, named in CMAKE_PREFIX_PATH, in
# NAME_ROOT, or by the search paths that an environment module sets for the compiler.

# A compiler with a system root of its own, as conda's has, cannot use the host's C library, which /usr/include holds too.
function(tw_suits_the_compiler result folder)
  if(folder MATCHES "^/usr/include" AND NOT "/usr/include" IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# tw_find_header(NAME header [REQUIRED]): sets TW_NAME_INCLUDE_DIR.
function(tw_find_header name header)
  string(TOLOWER ${name} folder)
  find_path(TW_${name}_INCLUDE_DIR ${header} PATH_SUFFIXES include ${folder} include/${folder} VALIDATOR tw_suits_the_compiler
            HINTS ${${name}_ROOT} ENV ${name}_ROOT ENV CPLUS_INCLUDE_PATH ENV CPATH)
  if("REQUIRED" IN_LIST ARGN AND NOT TW_${name}_INCLUDE_DIR)
    message(FATAL_ERROR "<${header}> was not found: install its library, or set ${name}_ROOT to the library's prefix")
  endif()
endfunction()

# tw_find_library(variable NAME arguments of find_library...): looks first beside NAME's header, so that the two are of
# one version.
function(tw_find_library variable name)
  cmake_path(GET TW_${name}_INCLUDE_DIR PARENT_PATH prefix)
  if(prefix MATCHES "(.*)/include$")
    set(prefix ${CMAKE_MATCH_1})
  endif()
  find_library(${variable} ${ARGN} NAMES_PER_DIR NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH
               HINTS ${prefix}/lib/${CMAKE_LIBRARY_ARCHITECTURE} ${prefix}/lib64 ${prefix}/lib ENV LIBRARY_PATH
               PATHS ${CMAKE_PREFIX_PATH} ENV CMAKE_PREFIX_PATH PATH_SUFFIXES lib64 lib)
endfunction()

# tw_use_library(target NAME header libraries...): compiles and links the target with them.
function(tw_use_library target name header)
  tw_find_header(${name} ${header} REQUIRED)
  target_include_directories(${target} SYSTEM PRIVATE ${TW_${name}_INCLUDE_DIR})
  foreach(library ${ARGN})
    string(TOUPPER TW_${library}_LIBRARY variable)
    tw_find_library(${variable} ${name} NAMES ${library} REQUIRED)
    target_link_libraries(${target} PRIVATE ${${variable}})
  endforeach()
endfunction()

# tw_use_boost(target): its headers.
function(tw_use_boost target)
  tw_use_library(${target} BOOST boost/context/fiber.hpp)
endfunction()
