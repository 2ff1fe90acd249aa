"""Other programs for the problems that tools/bench times."""
