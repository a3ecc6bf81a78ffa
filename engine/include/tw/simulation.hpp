// Options, statistics and the run.
#pragma once
