"""The `teleop` node."""
