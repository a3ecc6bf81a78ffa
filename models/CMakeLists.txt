# tw_shipped_model(name [STORE_HOOKS] sources...): a model that is installed. It is built as a user's is, without
# this tree on its include path.
function(tw_shipped_model name)
  tw_add_model(${name} ${ARGN})
  tw_warnings(${name})
  install(TARGETS ${name})
endfunction()

tw_add_subfolders()
