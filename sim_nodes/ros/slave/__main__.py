from sim_nodes.ros.slave.node import main

main()
