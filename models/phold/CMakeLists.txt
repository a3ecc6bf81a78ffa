tw_shipped_model(tw-phold phold.cpp)
tw_shipped_model(tw-phold-hooks STORE_HOOKS phold.cpp)
