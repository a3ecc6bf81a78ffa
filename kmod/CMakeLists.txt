# The module is built against the kernel that will load it, so only its sources are installed.
include(GNUInstallDirs)
configure_file(dkms.conf.in dkms.conf @ONLY)
file(GLOB sources CONFIGURE_DEPENDS *.c *.h)
install(FILES ${sources} Kbuild 70-tw-preempt.rules ${CMAKE_CURRENT_BINARY_DIR}/dkms.conf
        DESTINATION ${CMAKE_INSTALL_DATADIR}/timewarp/kmod)
