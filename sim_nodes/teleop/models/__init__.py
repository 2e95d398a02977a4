"""What the hand touches at once: an octree of the far end, which its reports correct."""
