"""Where the systems meet: driving the rover by touch through a delay, and pushing the pendulum."""
