# Find a buried rock by touch, a second away.
kind: probing
task: buried
delay: 1
