from sim_nodes.ros.teleop.node import main

main()
