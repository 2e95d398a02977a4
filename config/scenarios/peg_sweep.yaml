# Every controller on the peg, with one operator model and one force limit.
scenario: peg_in_hole.yaml
grid:
  delay: [0, 1, 4]
  controller: [model_mediated, direct, wave, passivity]
  seed: [100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111, 112, 113, 114, 115, 116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127, 128, 129]
