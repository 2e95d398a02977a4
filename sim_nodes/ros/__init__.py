"""The nodes: thin adapters around the library, and the only importer of rclpy."""
