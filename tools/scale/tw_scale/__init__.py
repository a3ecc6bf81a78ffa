"""Runs a model on ever more workers, and reports the speed-up."""
