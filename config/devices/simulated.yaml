# The simulated master: a desktop device, with CHAI3D's ratings for the Touch.
protocol: sim_nodes
axes: [x, y, z]
workspace_scale: 1.0
reach: 0.15
max_force: 3.3
stiffness: 400
damping: 4.0
# A Touch gives no torque. These are our choice, so that six axes can be tried.
orientation: true
max_torque: 0.15
turn_stiffness: 1.0
