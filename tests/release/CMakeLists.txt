tw_add_model(released_api released_api.cpp)
tw_warnings(released_api)

tw_add_pytests()
