"""tw-report: a run or a study as one HTML page."""
