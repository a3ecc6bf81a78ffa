# The predictor: one run of a stand-in workload on the simulated cluster. project.py drives it.
tw_add_model(tw-predict predict.cpp workloads.cpp)
tw_own_target(tw-predict)
target_link_libraries(tw-predict PRIVATE tw_simulated_machine tw_switch_points)
# Little of a run's time is spent here.
target_compile_options(tw-predict PRIVATE -O1 -g0)

# predict_NAME: a workload of the benchmarks, from its own source, on the simulated cluster. Only one is tested.
add_library(tw_real_model OBJECT real_model.cpp)
tw_own_target(tw_real_model)
target_link_libraries(tw_real_model PRIVATE tw_engine)
target_compile_options(tw_real_model PRIVATE -O1)
add_custom_target(predictors)
add_dependencies(predictors tw-predict model_coarse tw-calibrate)
foreach(name fabric circuit storm cache epidemic jobshop gossip supply)
  tw_add_model(predict_${name} ../benchmarks/workloads/${name}.cpp)
  target_link_libraries(predict_${name} PRIVATE tw_real_model tw_simulated_machine tw_switch_points)
  target_link_options(predict_${name} PRIVATE LINKER:--wrap=_ZN2tw6engine8simulateERKNS0_3JobE)
  set_target_properties(predict_${name} PROPERTIES EXCLUDE_FROM_ALL $<NOT:$<STREQUAL:${name},circuit>>
                                                   EXPORT_COMPILE_COMMANDS OFF)
  add_dependencies(predictors predict_${name} workload_${name})
endforeach()

# tw-pcs from its own source, with events that can be preempted.
add_library(tw_polling_model OBJECT polling_model.cpp)
tw_own_target(tw_polling_model)
target_link_libraries(tw_polling_model PRIVATE tw_engine)
target_compile_options(tw_polling_model PRIVATE -O1)
tw_add_model(predict_pcs ${PROJECT_SOURCE_DIR}/models/pcs/pcs.cpp)
target_link_libraries(predict_pcs PRIVATE tw_polling_model tw_simulated_machine tw_switch_points)
target_link_options(predict_pcs PRIVATE LINKER:--wrap=_ZN2tw6engine8simulateERKNS0_3JobE)
set_target_properties(predict_pcs PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_dependencies(predictors predict_pcs tw-pcs)

tw_add_pytests()
set_tests_properties(projection.predictions PROPERTIES LABELS simulated)
