"""The `rover` node."""
