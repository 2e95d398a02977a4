"""From contact forces to a hand: the coupling, the delay and the slave."""
