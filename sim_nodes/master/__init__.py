"""Master devices: wire protocols, safety, the simulated master and the 1 kHz servo."""
