"""Builds the arrays and the multibody model that the kernels step, and sets them on the ground."""
