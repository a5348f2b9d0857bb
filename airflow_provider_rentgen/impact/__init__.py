"""The rerun plan. `loading` and `planner` read the store; every rule is a pure function of what they loaded."""
