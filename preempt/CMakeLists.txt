tw_add_part(tw_preempt)
tw_use_boost(tw_preempt)
# The archive is preferred so that a model needs no Boost on the nodes that run it.
tw_find_library(TW_BOOST_CONTEXT BOOST NAMES libboost_context.a boost_context REQUIRED)

file(GLOB arch_sources CONFIGURE_DEPENDS ${TW_ARCH_DIR}/*.cpp ${TW_ARCH_DIR}/*.S)
target_sources(tw_preempt PRIVATE ${arch_sources})
target_link_libraries(tw_preempt PRIVATE ${TW_BOOST_CONTEXT} ${CMAKE_DL_LIBS} pthread rt)
# Stack walks start in this code, and a large frame must not step over the end of a fiber's stack.
target_compile_options(tw_preempt PRIVATE -fasynchronous-unwind-tables -fstack-clash-protection)
tw_compile_by_folder(tw_preempt)
