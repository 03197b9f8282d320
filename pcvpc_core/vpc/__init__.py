"""Visual predictive checks: study -> setup (strata, bins, limits) -> a kind's views -> result -> checks."""
