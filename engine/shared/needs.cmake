# engine_data_start.hpp says why that file must be the first of the engine's to be linked.
get_target_property(engine_sources tw_engine SOURCES)
list(PREPEND engine_sources ${CMAKE_CURRENT_LIST_DIR}/engine_data_start.cpp)
list(REMOVE_DUPLICATES engine_sources)
set_target_properties(tw_engine PROPERTIES SOURCES "${engine_sources}")
target_link_options(tw_engine INTERFACE LINKER:--undefined=tw_engine_data_start)

# Nothing refers to pool_hooks.cpp but the C++ library's virtual tables.
target_link_options(tw_engine INTERFACE LINKER:--undefined=_ZNSt3pmr26synchronized_pool_resource11do_allocateEmm)

# Optimising keeps out calls to memcpy, which a sanitizer would check.
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/raw_memory.cpp PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-O2")
