# The simulated master: a desktop device, with CHAI3D's ratings for the Touch.
protocol: sim_nodes
axes: [x, y, z]
workspace_scale: 1.0
reach: 0.15
max_force: 3.3
stiffness: 400
damping: 4.0
