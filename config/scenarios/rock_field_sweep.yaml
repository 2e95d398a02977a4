# The same operator on 20 fields, with and without each kind of help.
scenario: rock_field.yaml
grid:
  prediction: [false, true]
  force: [false, true]
  terrain.seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19]
