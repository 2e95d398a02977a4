"""The compiled step. Its kernels loop over arrays, and know no joint by name."""
