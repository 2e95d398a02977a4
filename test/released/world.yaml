# An example world: the keys of a rover scenario, without its steps.
gravity: mars
soil: utopia
rover: rover.yaml
terrain:
  seed: 3
  rock_density: 0.06
  regions:
    - {x: 8, y: 0, radius: 3, soil: mars_simulant}
start: {x: 0, y: 0, yaw_deg: 0}
