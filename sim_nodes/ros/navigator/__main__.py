from sim_nodes.ros.navigator.node import main

main()
