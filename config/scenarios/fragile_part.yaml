# A probe must come to rest on a part that breaks at 8 N, and is 3 mm from where the model has it.
kind: manipulation
task: {name: probing, model_error: 0.003}
force: 3
break_force: 8
force_scale: 3
delay: 1.0
