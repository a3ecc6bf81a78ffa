foreach(program channel_test contract_test transport_benchmark)
  add_executable(${program} ${program}.cpp)
  tw_own_target(${program})
  target_link_libraries(${program} PRIVATE tw_comm)
endforeach()
target_sources(channel_test PRIVATE group_test.cpp)
if("ofi" IN_LIST TW_TRANSPORTS)
  target_sources(channel_test PRIVATE ofi_cards_test.cpp)
  target_include_directories(channel_test SYSTEM PRIVATE ${TW_OFI_INCLUDE_DIR})
endif()
target_link_libraries(channel_test PRIVATE GTest::gtest_main)
target_link_libraries(contract_test PRIVATE GTest::gtest)

add_test(NAME comm.channel COMMAND channel_test)
set_tests_properties(comm.channel PROPERTIES TIMEOUT 120)

# Every library is kept to shared memory and loopback.
set(local_only
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
    OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo UCX_NET_DEVICES=lo FI_TCP_IFACE=lo)

# tw_add_contract(name ranks transport filter [SLOW] [VARIABLE=value...])
function(tw_add_contract name ranks transport filter)
  cmake_parse_arguments(PARSE_ARGV 4 arg SLOW "" "")
  add_test(NAME comm.${name}
           COMMAND ${CMAKE_COMMAND} -E env ${local_only} ${arg_UNPARSED_ARGUMENTS}
                   ${TW_MPIRUN} --bind-to none -np ${ranks} ${CMAKE_CROSSCOMPILING_EMULATOR}
                   $<TARGET_FILE:contract_test> ${transport} --gtest_filter=${filter} --gtest_brief=1)
  set_tests_properties(comm.${name} PROPERTIES TIMEOUT 300)
  if(arg_SLOW)
    set_tests_properties(comm.${name} PROPERTIES LABELS slow)
  endif()
endfunction()

set(tcp_mpi OMPI_MCA_btl=self,tcp)
set(tcp_ucx UCX_TLS=tcp)
set(tcp_ofi FI_PROVIDER=tcp)
foreach(transport ${TW_TRANSPORTS})
  tw_add_contract(contract.${transport} 3 ${transport} Contract.*)
  tw_add_contract(contract.${transport}.tcp 3 ${transport} Contract.*:Pause.* SLOW TW_PEER_TIMEOUT=3 ${tcp_${transport}})
endforeach()
tw_add_contract(pause 3 mpi Pause.*:Collectives.* TW_PEER_TIMEOUT=3)
# More ranks than one level of the collectives' tree holds.
tw_add_contract(collectives.wide 19 mpi Collectives.* SLOW)
tw_add_contract(collectives.huge 2 mpi Huge.* SLOW)
