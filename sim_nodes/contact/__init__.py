"""Wheels on soft ground, with its ruts: the one contact model of our rovers and of other hosts."""
