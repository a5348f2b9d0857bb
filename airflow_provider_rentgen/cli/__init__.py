"""The `rentgen` command."""
