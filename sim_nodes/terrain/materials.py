"""What a ray can meet, and the numbers that tell one thing from another."""

NOTHING = -1
SOIL, DISTURBED, ROCK, STRUCTURE, FIRST_FREE = range(5)
"""Materials. Those from `FIRST_FREE` on are rovers' colours."""
FIRST_ROVER = 1
FIRST_STRUCTURE = 100
FIRST_ROCK = 100_000
"""Instances. The sky and the soil are 0."""
