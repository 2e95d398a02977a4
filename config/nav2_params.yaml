# Nav2 (Jazzy) for the default rover with a lidar named `scan`, and no map. See docs/autonomy.md.
# The footprint and the speeds are that rover's: `sim-nodes inspect` gives yours.
bt_navigator:
  ros__parameters:
    global_frame: map
    robot_base_frame: base_footprint
    odom_topic: odom

controller_server:
  ros__parameters:
    controller_frequency: 10.0
    progress_checker_plugins: [progress_checker]
    goal_checker_plugins: [goal_checker]
    controller_plugins: [FollowPath]
    progress_checker:
      plugin: nav2_controller::SimpleProgressChecker
      required_movement_radius: 0.3
      movement_time_allowance: 40.0  # the wheels must steer before a turn on the spot
    goal_checker:
      plugin: nav2_controller::SimpleGoalChecker
      xy_goal_tolerance: 0.3
      yaw_goal_tolerance: 0.3
    FollowPath:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
      desired_linear_vel: 0.2
      lookahead_dist: 1.5
      rotate_to_heading_angular_vel: 0.2
      regulated_linear_scaling_min_speed: 0.08

planner_server:
  ros__parameters:
    planner_plugins: [GridBased]
    GridBased:
      plugin: nav2_navfn_planner::NavfnPlanner
      tolerance: 0.5
      allow_unknown: true

# `odom` is level with base_link at the start, and hills go far below the map's origin, so no
# return is dropped for its height.
local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_footprint
      rolling_window: true
      width: 10
      height: 10
      resolution: 0.1
      footprint: "[[0.95, 0.95], [0.95, -0.95], [-0.95, -0.95], [-0.95, 0.95]]"
      plugins: [obstacle_layer, inflation_layer]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -1000.0
        max_obstacle_height: 1000.0
        observation_sources: scan
        scan:
          topic: /scan
          data_type: LaserScan
          marking: true
          clearing: true
          inf_is_valid: true
          min_obstacle_height: -1000.0
          max_obstacle_height: 1000.0
          obstacle_min_range: 1.0  # nearer returns are its own wheels
          obstacle_max_range: 4.0
          raytrace_max_range: 5.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 2.0

global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: map
      robot_base_frame: base_footprint
      rolling_window: true
      width: 80
      height: 80
      resolution: 0.2
      footprint: "[[0.95, 0.95], [0.95, -0.95], [-0.95, -0.95], [-0.95, 0.95]]"
      plugins: [obstacle_layer, inflation_layer]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -1000.0
        max_obstacle_height: 1000.0
        observation_sources: scan
        scan:
          topic: /scan
          data_type: LaserScan
          marking: true
          clearing: true
          inf_is_valid: true
          min_obstacle_height: -1000.0
          max_obstacle_height: 1000.0
          obstacle_min_range: 1.0
          obstacle_max_range: 4.0
          raytrace_max_range: 5.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 2.0

behavior_server:
  ros__parameters:
    robot_base_frame: base_footprint
    max_rotational_vel: 0.2
    min_rotational_vel: 0.05

velocity_smoother:
  ros__parameters:
    max_velocity: [0.25, 0.0, 0.25]
    min_velocity: [-0.25, 0.0, -0.25]

collision_monitor:
  ros__parameters:
    base_frame_id: base_footprint
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel
    polygons: [ahead]
    ahead:
      type: polygon
      action_type: slowdown
      points: "[[1.6, 0.5], [1.6, -0.5], [1.1, -0.5], [1.1, 0.5]]"
      slowdown_ratio: 0.4
    observation_sources: [scan]
    scan:
      type: scan
      topic: scan

docking_server:
  ros__parameters:
    dock_plugins: [dock]  # it is not used, but the bring-up will not start without one
    dock:
      plugin: opennav_docking::SimpleChargingDock
