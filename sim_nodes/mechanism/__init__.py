"""A rover as plain data, from a URDF or a built-in layout."""
