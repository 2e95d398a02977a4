"""The URDF format: finding and expanding its files, reading its tree, and writing elements."""
