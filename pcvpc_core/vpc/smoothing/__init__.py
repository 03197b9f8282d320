"""Curves through records without bins: penalised quantile regression, and LOESS."""
