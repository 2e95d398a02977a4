# A device profile, for `sim-nodes up haptics --profile`.
protocol: my_parts.device:UdpDevice
options: {udp_port: 9870}
max_force: 3.0
