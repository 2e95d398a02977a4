"""Driving the rover through a delay."""
