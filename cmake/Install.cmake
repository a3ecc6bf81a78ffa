# The libraries, the headers and the CMake package. Each program is installed where it is defined.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

get_property(parts GLOBAL PROPERTY TW_PARTS)
install(TARGETS ${parts} EXPORT TimeWarpTargets)
install(DIRECTORY engine/include/tw TYPE INCLUDE)
target_include_directories(tw_engine INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

find_package(fmt REQUIRED)
math(EXPR next_major "${fmt_VERSION_MAJOR} + 1")
set(TW_FMT_VERSIONS "${fmt_VERSION_MAJOR}.${fmt_VERSION_MINOR}...<${next_major}")
target_compile_definitions(tw_engine INTERFACE $<INSTALL_INTERFACE:TW_FMT_MAJOR=${fmt_VERSION_MAJOR}>)
get_property(has_call_thunks GLOBAL PROPERTY TW_HAS_CALL_THUNKS)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/TimeWarp)
configure_file(cmake/TimeWarpConfig.cmake.in package/TimeWarpConfig.cmake @ONLY)
# The public API never breaks, so any later release will do.
write_basic_package_version_file(package/TimeWarpConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT TimeWarpTargets NAMESPACE TimeWarp:: DESTINATION ${package_dir})
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})
install(FILES cmake/TimeWarpModel.cmake cmake/StoreHooks.cmake DESTINATION ${package_dir})

file(GLOB job_scripts CONFIGURE_DEPENDS cluster/*.sbatch)
install(FILES ${job_scripts} DESTINATION ${CMAKE_INSTALL_DATADIR}/timewarp)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/timewarp)
