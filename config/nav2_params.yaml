# Nav2 (Jazzy), with no map. launch/nav2.launch.py replaces the sizes and speeds by its rover's.
# Its base frame is level: from a tilted one, a path at z = 0 would seem to lie elsewhere on a hill.
lifecycle_manager:
  ros__parameters:
    autostart: true
    bond_timeout: 0.0
    node_names: [controller_server, planner_server, behavior_server, bt_navigator]

bt_navigator:
  ros__parameters:
    use_sim_time: true
    global_frame: map
    robot_base_frame: base_stabilized
    odom_topic: odom
    default_server_timeout: 1000
    wait_for_service_timeout: 10000
    navigators: [navigate_to_pose]
    navigate_to_pose: {plugin: "nav2_bt_navigator::NavigateToPoseNavigator"}

controller_server:
  ros__parameters:
    use_sim_time: true
    enable_stamped_cmd_vel: false  # which is true from Kilted on, unless it is given
    controller_frequency: 10.0
    failure_tolerance: 1.0
    costmap_update_timeout: 5.0  # after a recovery has cleared it, until the next scan
    progress_checker_plugins: [progress_checker]
    goal_checker_plugins: [goal_checker]
    controller_plugins: [FollowPath]
    progress_checker:
      plugin: nav2_controller::PoseProgressChecker
      required_movement_radius: 0.3
      movement_time_allowance: 40.0  # the wheels must steer before a turn on the spot
    goal_checker:
      plugin: nav2_controller::SimpleGoalChecker
      xy_goal_tolerance: 0.3
      yaw_goal_tolerance: 0.3
    FollowPath:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
      desired_linear_vel: 0.2
      lookahead_dist: 1.0
      rotate_to_heading_angular_vel: 0.17
      regulated_linear_scaling_min_speed: 0.1
      transform_tolerance: 1.0

planner_server:
  ros__parameters:
    use_sim_time: true
    planner_plugins: [GridBased]
    GridBased:
      plugin: nav2_navfn_planner::NavfnPlanner
      tolerance: 0.5
      use_astar: true
      allow_unknown: true

behavior_server:
  ros__parameters:
    use_sim_time: true
    enable_stamped_cmd_vel: false
    local_frame: map
    robot_base_frame: base_stabilized
    transform_tolerance: 1.0
    behavior_plugins: [spin, backup, wait]
    spin: {plugin: "nav2_behaviors::Spin"}
    backup: {plugin: "nav2_behaviors::BackUp"}
    wait: {plugin: "nav2_behaviors::Wait"}
    max_rotational_vel: 0.17
    min_rotational_vel: 0.08

# Both costmaps are in `map`, since `odom` drifts with slip. Hills go far above and below its
# origin, so no point is dropped for its height. No ray clears them: one that passes over a low
# rock would wipe it out.
local_costmap:
  local_costmap:
    ros__parameters:
      use_sim_time: true
      global_frame: map
      robot_base_frame: base_stabilized
      transform_tolerance: 1.0
      update_frequency: 2.0
      rolling_window: true
      width: 6
      height: 6
      resolution: 0.12
      robot_radius: 1.2
      plugins: [obstacle_layer, inflation_layer]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -100000.0
        max_obstacle_height: 100000.0
        observation_sources: hazards
        hazards:
          topic: /hazards
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -100000.0
          max_obstacle_height: 100000.0
          obstacle_max_range: 10.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 2.2
        cost_scaling_factor: 3.0

global_costmap:
  global_costmap:
    ros__parameters:
      use_sim_time: true
      global_frame: map
      robot_base_frame: base_stabilized
      transform_tolerance: 1.0
      update_frequency: 1.0
      rolling_window: true
      width: 44
      height: 44
      resolution: 0.12
      robot_radius: 1.2
      plugins: [obstacle_layer, inflation_layer]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -100000.0
        max_obstacle_height: 100000.0
        observation_sources: hazards
        hazards:
          topic: /hazards
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -100000.0
          max_obstacle_height: 100000.0
          obstacle_max_range: 10.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 2.2
        cost_scaling_factor: 3.0
