# Two rovers in one world. Each one's topics and frames go under its name.
terrain: {seed: 3, relief: 0.5, steps: [{x: 6, y: 3, size: [2, 2], height: 0.08}]}
rovers:
  big: {}
  small:
    rover: {suspension: rocker, steering: skid, mass: 40}
    start: {x: 1, y: 2.5}
