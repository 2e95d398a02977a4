"""The `haptic_bridge` node."""
