# Haply 2DIY, version 2. Its plane becomes the scene's x-z plane: drawing the tip out presses down.
protocol: haply_2diy_v2
axes: [-x, -z, -y]
drive_axes: [-y, x, z]  # as a stick it lies flat: push the tip in to go ahead
home: [0, 0.08, 0]
workspace_scale: 1.0
reach: 0.17
max_force: 2.0
stiffness: 300
damping: 2.0
