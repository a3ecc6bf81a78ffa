// The whole model API. docs/api.md is its manual.
#pragma once

#include <tw/context.hpp>
#include <tw/model.hpp>
#include <tw/random.hpp>
#include <tw/run_result.hpp>
#include <tw/run_settings.hpp>
#include <tw/shared.hpp>
#include <tw/simulation.hpp>
#include <tw/topology.hpp>
#include <tw/types.hpp>
