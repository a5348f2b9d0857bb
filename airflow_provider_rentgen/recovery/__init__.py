"""Incidents, approvals, and carrying a plan out."""
