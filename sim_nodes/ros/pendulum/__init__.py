"""The `pendulum` node."""
