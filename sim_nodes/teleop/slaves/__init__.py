"""The far ends of the loop: a wall, an arm on a fixed base, and a rover's arm."""
