# For `sim-nodes study`: does a model help people to put in a peg, a second away?
scenario: peg_in_hole.yaml
conditions:
  model: {controller: model_mediated}
  waves: {controller: wave}
trials: 2
