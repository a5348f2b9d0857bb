"""Lineage of systems that emit none: read from files or a warehouse, and stored as JobEvents."""

DEFAULT_SOURCE = "declared"  # the namespace of the jobs that files declare
