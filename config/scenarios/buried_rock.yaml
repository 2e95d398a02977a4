# An arm on a fixed base sets a probe on a tilted rock, under 3 to 6 cm of sand that its model lacks.
kind: manipulation
task: {name: probing_buried, tilt_deg: 15, model_error: 0.01}
delay: 1.0
