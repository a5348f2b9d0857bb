"""Questions about the lineage graph: what feeds what, at every grain."""
