// The whole model API. docs/api.md and docs/processes.md are its manual.
#pragma once

#include <tw/combined_waits.hpp>
#include <tw/context.hpp>
#include <tw/model.hpp>
#include <tw/process.hpp>
#include <tw/random.hpp>
#include <tw/resource.hpp>
#include <tw/run_result.hpp>
#include <tw/run_settings.hpp>
#include <tw/shared.hpp>
#include <tw/simulation.hpp>
#include <tw/stock.hpp>
#include <tw/store.hpp>
#include <tw/topology.hpp>
#include <tw/types.hpp>
#include <tw/usage.hpp>
