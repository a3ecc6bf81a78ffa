tw_shipped_model(tw-pcs pcs.cpp)
