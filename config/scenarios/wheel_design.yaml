# How steep a slope does this rover climb, and what does a metre cost it on 10°?
kind: mobility
gravity: moon
soil: lunar
slope_deg: 10
rover: {suspension: rocker, axles: 2, mass: 450, wheelbase: 1.5, track: 1.5,
        wheel_radius: 0.25, wheel_width: 0.2, grousers: 24, grouser_height: 0.025}
