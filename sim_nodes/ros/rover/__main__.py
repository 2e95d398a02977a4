from sim_nodes.ros.rover.node import main

main()
