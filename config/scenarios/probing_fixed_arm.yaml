# An arm on a fixed base sets a probe on a tilted rock, which its model has 1 cm too high or low.
kind: manipulation
task: {name: probing, tilt_deg: 15, model_error: 0.01}
delay: 1.0
