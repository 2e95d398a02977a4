# Every controller probes a rock, with one operator model and one force limit.
scenario: probing_fixed_arm.yaml
grid:
  delay: [0, 1]
  controller: [model_mediated, direct, wave, passivity]
  task.name: [probing, probing_buried]
  seed: [100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111, 112, 113, 114, 115, 116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127, 128, 129]
