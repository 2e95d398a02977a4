"""Models of a person at the master."""
