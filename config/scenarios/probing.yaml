# A rover's arm finds a buried rock by touch, a second away. Its camera sees the ground 1 cm off.
kind: manipulation
rover: {}
task: {name: probing_buried, model_error: 0.01}
controller: {name: model_mediated, margin: 10}
force: 30
scale: 3
force_scale: 15
force_limit: 100
delay: 1
