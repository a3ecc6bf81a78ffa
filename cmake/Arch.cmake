# TW_ARCH_DIR: the folder of preempt/arch/ that holds the code for the target's processor.
set(TW_ARCH_DIR ${PROJECT_SOURCE_DIR}/preempt/arch/${CMAKE_SYSTEM_PROCESSOR})
if(NOT CMAKE_SYSTEM_PROCESSOR OR NOT IS_DIRECTORY ${TW_ARCH_DIR})
  message(FATAL_ERROR "TimeWarp has no code for the processor '${CMAKE_SYSTEM_PROCESSOR}' in preempt/arch/")
endif()
