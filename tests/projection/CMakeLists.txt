# The predictor: one run of a stand-in workload on the simulated cluster. project.py drives it.
tw_add_model(tw-predict predict.cpp workloads.cpp)
tw_own_target(tw-predict)
target_link_libraries(tw-predict PRIVATE tw_simulated_machine tw_switch_points)
# Little of a run's time is spent here.
target_compile_options(tw-predict PRIVATE -O1 -g0)

tw_add_pytests()
set_tests_properties(projection.predictions PROPERTIES LABELS simulated)
