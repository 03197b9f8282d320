"""The parts of the pages that show predictive checks."""
