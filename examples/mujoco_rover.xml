<!-- A rigid rover of 40 kg on the Moon. mujoco_soil.py drives it on soft soil. -->
<mujoco>
  <option gravity="0 0 -1.62" timestep="0.002" integrator="implicitfast"/>
  <default>
    <default class="wheel">
      <joint axis="0 1 0" armature="0.05"/>
      <geom type="cylinder" size="0.15 0.05" zaxis="0 1 0" mass="2"/>
    </default>
    <velocity kv="50"/>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1"/>
    <body name="chassis" pos="0 0 0.25">
      <freejoint/>
      <geom name="body" type="box" size="0.4 0.25 0.05" mass="32"/>
      <body pos="0.35 0.35 -0.1" childclass="wheel"><joint name="fl"/><geom name="fl"/></body>
      <body pos="0.35 -0.35 -0.1" childclass="wheel"><joint name="fr"/><geom name="fr"/></body>
      <body pos="-0.35 0.35 -0.1" childclass="wheel"><joint name="rl"/><geom name="rl"/></body>
      <body pos="-0.35 -0.35 -0.1" childclass="wheel"><joint name="rr"/><geom name="rr"/></body>
    </body>
  </worldbody>
  <actuator>
    <velocity joint="fl"/>
    <velocity joint="fr"/>
    <velocity joint="rl"/>
    <velocity joint="rr"/>
  </actuator>
</mujoco>
