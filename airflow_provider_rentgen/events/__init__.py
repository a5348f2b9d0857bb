"""Bytes to typed facts. No I/O."""
