tw_shipped_model(tw-phold phold.cpp)
if(COMMAND tw_enable_store_hooks)
  tw_shipped_model(tw-phold-hooks STORE_HOOKS phold.cpp)
endif()
