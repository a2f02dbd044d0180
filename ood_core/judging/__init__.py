"""From indicator scores to p-values and verdicts."""
