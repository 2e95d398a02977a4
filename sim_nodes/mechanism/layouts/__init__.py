"""The built-in rovers, each written as a URDF."""
