find_path(TW_NUMA_INCLUDE_DIR numaif.h REQUIRED)
target_include_directories(tw_engine SYSTEM PRIVATE ${TW_NUMA_INCLUDE_DIR})
target_link_libraries(tw_engine PRIVATE numa)

# The thunks call into the engine, so they are in its library.
target_sources(tw_engine PRIVATE ${TW_ARCH_DIR}/store_hooks/call_thunks.S)

foreach(call
    malloc calloc realloc reallocarray free aligned_alloc memalign posix_memalign valloc pvalloc malloc_usable_size
    strdup strndup wcsdup asprintf vasprintf __asprintf_chk __vasprintf_chk getline getdelim __getdelim)
  target_link_options(tw_engine INTERFACE LINKER:--wrap=${call})
endforeach()
# The wrappers are linked even where only a later library calls them.
target_link_options(tw_engine INTERFACE LINKER:--undefined=__wrap_malloc LINKER:--undefined=__wrap_strdup)
