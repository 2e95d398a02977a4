"""Film the console for the README. It needs what `make test` installs, and Chromium."""

import runpy
import tempfile
from pathlib import Path

from nav_msgs.msg import Odometry
from PIL import Image
from rclpy.node import Node

from sim_nodes.ros.common.client import RosClient
from sim_nodes.ros.common.context import ros_running
from sim_nodes.ros.common.supervisor import Nodes
from sim_nodes.testing import isolate

DOCS, PORT, FRAMES = Path(__file__).resolve().parent, 8972, 20
NODES = {
    "rover": {"soil": "dry_sand", "period": 1.0, "command_timeout": 60},
    "console": {"http_port": PORT},
}
browser = runpy.run_path(str(DOCS.parent / "test/support/browser.py"))

isolate()
with Nodes(NODES), ros_running([]), tempfile.NamedTemporaryFile(suffix=".png") as shot:
    client, frames = RosClient(Node("camera")), []
    client.prepare_driving()
    client.watch(Odometry, "rover/ground_truth")
    client.until(lambda: client.latest and "console" in client.node.get_node_names(), "nodes", 300)
    client.spin(4)
    client.drive((0.2, 0, 0.04))
    client.spin(1)
    client.until(lambda: client.pause(True), "the pause")
    with browser["open_page"](f"http://127.0.0.1:{PORT}", 1100, 560) as page:
        for _ in range(FRAMES):
            client.until(lambda: client.trigger("rover/step"), "a step")
            client.spin(0.6)
            browser["screenshot"](page, shot.name)
            frames.append(Image.open(shot.name).convert("RGB"))
frames[0].save(DOCS / "images/console.webp", append_images=frames[1:], duration=200, quality=60)
