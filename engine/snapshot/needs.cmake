tw_use_library(tw_engine XXHASH xxhash.h)
# It runs once a snapshot, and optimising the JSON library's templates is slow.
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/manifest.cpp PROPERTIES COMPILE_OPTIONS -O0)
