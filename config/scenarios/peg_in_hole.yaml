# An arm on a fixed base puts a peg into a tilted hole, a second away.
kind: manipulation
task: peg_in_hole
controller: model_mediated
delay: 1.0
