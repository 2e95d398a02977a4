from sim_nodes.ros.haptic_bridge.node import main

main()
