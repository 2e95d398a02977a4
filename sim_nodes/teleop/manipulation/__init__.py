"""An arm on a fixed base, led through a delay, among solids."""
