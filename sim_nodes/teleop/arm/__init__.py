"""Contact work through the rover's arm, across a delay."""
