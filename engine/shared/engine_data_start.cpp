#include "engine/shared/engine_data_start.hpp"

int tw_engine_data_start = 1;
int tw_engine_bss_start = 0;
constinit thread_local int tw_engine_tbss_start = 0;
