"""`rentgen demo`: a small shop's warehouse, its DAGs, and an incident to recover from."""
