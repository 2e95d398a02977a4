"""The `navigator` node."""
