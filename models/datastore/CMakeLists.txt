tw_shipped_model(tw-datastore datastore.cpp trace.cpp)
