// Stand-ins for the papers' models: the same pattern of events, whose work is only virtual time.
#pragma once

#include <tw/model.hpp>

#include "tests/projection/gvt_meter.hpp"
#include "tests/projection/inputs.hpp"

namespace tw::projection {

/// Adds the LPs that `inputs` describe. Each event that returns tells `meter`.
void add_workload(Model& model, Inputs& inputs, GvtMeter& meter);

}  // namespace tw::projection
