"""The octree, and the shapes and files that it is built from."""
