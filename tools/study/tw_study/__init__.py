"""tw-study: replications of a model over a grid of options, and their confidence intervals."""
