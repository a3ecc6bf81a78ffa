find_path(TW_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(tw_engine SYSTEM PRIVATE ${TW_XXHASH_INCLUDE_DIR})
# It runs once a snapshot, and optimising the JSON library's templates is slow.
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/manifest.cpp PROPERTIES COMPILE_OPTIONS -O0)
