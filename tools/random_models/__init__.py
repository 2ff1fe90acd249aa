"""Ordinary models with random constants, and their solutions by SciPy; see tools/check-steps."""
