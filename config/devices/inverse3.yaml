# Haply Inverse3. No maker's rating was found, so these are our cautious choice.
# Its origin is in its base: set `home` to what `sim-nodes device-check` shows with the handle centred.
protocol: inverse3
axes: [x, y, z]
home: [0, 0, 0]
workspace_scale: 1.0
reach: 0.6
max_force: 5.0
stiffness: 800
damping: 4.0
