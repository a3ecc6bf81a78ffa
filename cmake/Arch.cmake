# TW_ARCH_DIR: the folder of preempt/arch/ that holds the code for the target's processor.
set(TW_ARCH_DIR ${PROJECT_SOURCE_DIR}/preempt/arch/${CMAKE_SYSTEM_PROCESSOR})
if(NOT CMAKE_SYSTEM_PROCESSOR OR NOT IS_DIRECTORY ${TW_ARCH_DIR})
  message(FATAL_ERROR "TimeWarp has no code for the processor '${CMAKE_SYSTEM_PROCESSOR}' in preempt/arch/")
endif()

# Store hooks need the processor's call thunks, and GCC.
if(IS_DIRECTORY ${TW_ARCH_DIR}/store_hooks)
  set_property(GLOBAL PROPERTY TW_HAS_CALL_THUNKS ON)
endif()

# A plain char is signed on x86-64. It is made so everywhere, so that a model gives one answer on every processor.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(TW_SIGNED_CHAR -fsigned-char)
endif()
