"""A Python function for each command. Each returns a report."""
