tw_use_library(tw_engine NUMA numaif.h numa)

get_property(has_call_thunks GLOBAL PROPERTY TW_HAS_CALL_THUNKS)
if(has_call_thunks)
  # The thunks call into the engine, so they are in its library.
  target_sources(tw_engine PRIVATE ${TW_ARCH_DIR}/store_hooks/call_thunks.S)
else()
  file(GLOB hook_sources ${CMAKE_CURRENT_LIST_DIR}/hooks/*)
  set_source_files_properties(${hook_sources} PROPERTIES HEADER_FILE_ONLY ON)
endif()

foreach(call
    malloc calloc realloc reallocarray free aligned_alloc memalign posix_memalign valloc pvalloc malloc_usable_size
    strdup strndup wcsdup asprintf vasprintf __asprintf_chk __vasprintf_chk getline getdelim __getdelim)
  target_link_options(tw_engine INTERFACE LINKER:--wrap=${call})
endforeach()
# The wrappers are linked even where only a later library calls them.
target_link_options(tw_engine INTERFACE LINKER:--undefined=__wrap_malloc LINKER:--undefined=__wrap_strdup)
