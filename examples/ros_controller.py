"""Drive a running rover to x = 1 m, with rclpy and standard messages alone."""

import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.node import Node

GOAL = 1.0  # m


class Controller(Node):
    def __init__(self) -> None:
        super().__init__("controller")
        self.arrived = False
        self.commands = self.create_publisher(Twist, "cmd_vel", 10)
        self.create_subscription(Odometry, "rover/ground_truth", self.steer, 1)

    def steer(self, truth: Odometry) -> None:
        left = GOAL - truth.pose.pose.position.x
        self.arrived = abs(left) < 0.02
        command = Twist()
        command.linear.x = 0.0 if self.arrived else max(-0.15, min(left, 0.15))
        self.commands.publish(command)


if __name__ == "__main__":
    rclpy.init()
    controller = Controller()
    print("Driving, once the rover is heard from")
    while not controller.arrived:
        rclpy.spin_once(controller)
    print("Arrived")
    controller.destroy_node()
    rclpy.shutdown()
