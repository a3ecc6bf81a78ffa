// Where the engine's own variables begin in a program that has no symbol table.
#pragma once

// The linker lays each section out in the order of its inputs, and needs.cmake makes these the engine's first. So all
// that lies before one of them in its section is from the model's own source files.
extern "C" {
extern int tw_engine_data_start;
extern int tw_engine_bss_start;
extern constinit thread_local int tw_engine_tbss_start;
}
