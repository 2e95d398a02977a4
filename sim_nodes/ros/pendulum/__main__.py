from sim_nodes.ros.pendulum.node import main

main()
