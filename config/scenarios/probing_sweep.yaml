# Does force feedback help to set a probe on a rock? docs/validation.md has the answer.
scenario: probing.yaml
grid:
  delay: [0, 1, 4]
  task: [rock, buried]
  feedback: [none, direct, virtual]
  seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29]
