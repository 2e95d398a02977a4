# A world for digging: a scoop, a depth camera beside it, and a rock hidden to the left.
soil: dry_sand
terrain:
  slope_deg: 0
  rock_density: 0.05
  rocks: [{x: 1.3, y: 0.22, height: 0.08, buried: 0.1}]
rover:
  arm: {tool: scoop}
  sensors:
    - {type: depth_camera, name: depth/image_raw, position: [0.65, 0.3, 0.4], rpy_deg: [0, 50, -25],
       rate: 1, size: [160, 120], range: [0.1, 3]}
