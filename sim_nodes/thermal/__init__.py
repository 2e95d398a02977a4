"""The temperature of the ground with depth, and of a rover's parts."""
