# A home-built master on our protocol (hardware/). Rate it low, and raise one value at a time.
protocol: sim_nodes
axes: [x, y, z]
workspace_scale: 1.0
reach: 0.15
max_force: 3.0
stiffness: 300
damping: 2.0
