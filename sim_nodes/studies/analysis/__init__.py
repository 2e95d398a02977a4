"""Fitting a soil, the mobility report, and inspecting a rover."""
