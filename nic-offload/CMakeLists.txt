tw_add_part(tw_nic)
target_link_libraries(tw_nic PRIVATE tw_comm tw_preempt)
