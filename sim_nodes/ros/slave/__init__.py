"""The `slave` node."""
