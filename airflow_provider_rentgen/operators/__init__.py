"""The operators of the shipped DAGs."""
