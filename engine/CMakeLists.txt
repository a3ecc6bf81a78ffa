find_package(cereal REQUIRED)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

tw_add_part(tw_engine)
add_library(TimeWarp::engine ALIAS tw_engine)
set_target_properties(tw_engine PROPERTIES EXPORT_NAME engine)
target_include_directories(tw_engine PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
# From version 11 fmt's buffers come from malloc, whose calls are LP state only where they are in the program itself.
if(fmt_VERSION VERSION_GREATER_EQUAL 11)
  target_link_libraries(tw_engine PUBLIC fmt::fmt-header-only)
else()
  target_link_libraries(tw_engine PUBLIC fmt::fmt)
endif()
target_link_libraries(tw_engine PUBLIC cereal::cereal Threads::Threads)
target_link_libraries(tw_engine PRIVATE tw_nic tw_comm tw_preempt tw_text)
target_compile_options(tw_engine INTERFACE $<$<COMPILE_LANGUAGE:C,CXX>:${TW_SIGNED_CHAR}>)
tw_use_boost(tw_engine)

file(GLOB folder_needs CONFIGURE_DEPENDS */needs.cmake)
foreach(needs ${folder_needs})
  include(${needs})
endforeach()

# The path of an event stays apart: it is inlined as each file was measured, and tests put in their own builds of it.
tw_compile_by_folder(tw_engine APART /gvt/ /queue/ /rollback/ /payload_pool /load_sampler /control_pass /pause_coordinator
                     "/worker/(activation|context|executor|handlers|scheduler|throttle|worker)\\."
                     # These replace functions of the C library, or must be linked first, or without their folder.
                     /state/allocat /state/hooks/ /file_streams /engine_data_start /hooks_pointer)
tw_precompile_common_headers(tw_engine)
