"""Commands as plain data, the arbiter between their sources, the executor, and recording."""
