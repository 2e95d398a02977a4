"""Lidars, cameras, the IMU, and electrical power."""
