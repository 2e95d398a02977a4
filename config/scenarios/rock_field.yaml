# A scripted operator crosses a rock field through 4 s of one-way delay.
kind: remote_drive
terrain: {seed: 0, rock_density: 0.1}
goal: {x: 20, y: 0}
delay: 4.0
prediction: true
force: true
