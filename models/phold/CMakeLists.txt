tw_shipped_model(tw-phold phold.cpp)

_tw_has_store_hooks(has_store_hooks)
if(has_store_hooks)
  tw_shipped_model(tw-phold-hooks STORE_HOOKS phold.cpp)
else()
  message(STATUS "Leaving out tw-phold-hooks: store hooks need GCC on x86-64")
endif()
