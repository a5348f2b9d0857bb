"""Inside a task: notes the statements that it runs, and whatever else it does that nothing can see into."""
