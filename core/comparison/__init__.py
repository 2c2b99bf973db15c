"""Several strategies on the same domains: plans, trials, and their report."""
