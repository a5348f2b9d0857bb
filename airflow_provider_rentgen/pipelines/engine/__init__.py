"""Carries steps out with PySpark. Nothing outside this package imports it at the top of a module."""
