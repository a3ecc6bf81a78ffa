# tw_add_slurm_test(name markers labels): the cases of this folder with those markers, run in a two-node cluster.
function(tw_add_slurm_test name markers labels)
  add_test(NAME ${name}
           COMMAND ${PROJECT_SOURCE_DIR}/cluster/two-nodes
                   ${TW_PYTHON} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR} -m ${markers})
  set_tests_properties(${name} PROPERTIES
                       TIMEOUT 1200 SKIP_RETURN_CODE 77 LABELS "${labels}" ENVIRONMENT TW_BUILD_DIR=${PROJECT_BINARY_DIR})
endfunction()

tw_add_slurm_test(cluster.slurm "not slow" slurm)
tw_add_slurm_test(cluster.slurm.slow slow "slurm;slow")

add_test(NAME cluster.removal COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/removal.sh ${PROJECT_SOURCE_DIR}/cluster/two-nodes)
set_tests_properties(cluster.removal PROPERTIES TIMEOUT 180 SKIP_RETURN_CODE 77 LABELS "slurm;slow")
