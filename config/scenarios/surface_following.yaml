# The same arm draws a ball over a plane, which is tilted and 3 mm from where the model has it.
kind: manipulation
task: {name: surface_following, model_error: 0.003}
controller: model_mediated
delay: 1.0
