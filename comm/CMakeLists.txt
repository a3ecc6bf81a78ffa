set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

tw_add_part(tw_comm)
target_link_libraries(tw_comm PRIVATE MPI::MPI_CXX Threads::Threads ${CMAKE_DL_LIBS} rt)
# The transports of this build, for the tests.
set_property(TARGET tw_comm PROPERTY TW_TRANSPORTS mpi)

# tw_optional_link(NAME header library source): the library is not linked, but loaded when it is chosen.
function(tw_optional_link name header library source)
  option(TW_WITH_${name} "Build the ${name} transport if its headers are found" ON)
  tw_find_header(${name} ${header})
  if(TW_WITH_${name} AND TW_${name}_INCLUDE_DIR)
    target_include_directories(tw_comm SYSTEM PRIVATE ${TW_${name}_INCLUDE_DIR})
    tw_find_library(TW_${name}_LIBRARY ${name} NAMES ${library})
    cmake_path(GET TW_${name}_LIBRARY PARENT_PATH folder)
    if(folder AND NOT folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES AND NOT CMAKE_CROSSCOMPILING)
      target_link_options(tw_comm INTERFACE LINKER:-rpath,${folder})
    endif()
    set_property(SOURCE omitted_links.cpp APPEND PROPERTY COMPILE_DEFINITIONS TW_HAVE_${name})
    string(TOLOWER ${name} transport)
    set_property(TARGET tw_comm APPEND PROPERTY TW_TRANSPORTS ${transport})
  else()
    message(STATUS "Building without the ${name} transport")
    set_source_files_properties(${source} PROPERTIES HEADER_FILE_ONLY ON)
  endif()
endfunction()

tw_optional_link(UCX ucp/api/ucp.h ucp ucx_link.cpp)
tw_optional_link(OFI rdma/fabric.h fabric ofi_link.cpp)

tw_compile_by_folder(tw_comm APART _link)
