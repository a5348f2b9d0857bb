"""The rules of docs/plan.md, as pure functions of a history. Nothing here can import the store."""
