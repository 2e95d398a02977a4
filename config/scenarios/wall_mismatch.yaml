# The real wall is 5 mm nearer and 30% stiffer than modelled. The slave finds it out.
kind: teleop
delay: 4.0
wall: {height: 0.005, stiffness: 1592.5}
seconds: 40
