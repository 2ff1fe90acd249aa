"""Random problems in space with known solutions, for tools/check-space."""
