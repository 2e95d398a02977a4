"""Goals as Nav2's `navigate_to_pose` action. It is imported only where nav2_msgs is installed."""

from collections.abc import Sequence
from typing import Protocol

from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.duration import Duration
from rclpy.task import Future

from sim_nodes.core.errors import SimNodesError
from sim_nodes.ros.common.node import SimNode
from sim_nodes.ros.common.parameters import NavigatorParameters

_UNKNOWN_ERROR = 1


class GoalTaker(Protocol):
    """What the server needs of a `Pilot`."""

    def go(self, frame: str, poses: Sequence[PoseStamped]) -> None: ...
    def cancel(self) -> None: ...
    def progress(self) -> tuple[PoseStamped, float, int]: ...


class GoalServer:
    """A new goal, from wherever it comes, aborts the one before. It gives way to Nav2's server."""

    def __init__(self, node: SimNode[NavigatorParameters], pilot: GoalTaker, name: str) -> None:
        self._node = node
        self._pilot = pilot
        self._name = name
        self._goal: ServerGoalHandle | None = None
        self._ending = Future()
        self._began = 0.0
        self._server = ActionServer(
            node,
            NavigateToPose,
            name,
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        self._timer = node.every(0.2, self._attend)

    async def _execute(self, goal: ServerGoalHandle) -> NavigateToPose.Result:
        try:
            self._pilot.go(goal.request.pose.header.frame_id, [goal.request.pose])
        except SimNodesError as error:
            state = "refused"
            text = str(error)
        else:
            self._ending = Future(executor=self._node.executor)
            self._goal = goal
            self._began = self._node.seconds()
            state, text = await self._ending
        result = NavigateToPose.Result()
        if goal.is_cancel_requested:
            goal.canceled()
        elif state == "arrived":
            goal.succeed()
        else:
            goal.abort()
            for field, value in (("error_code", _UNKNOWN_ERROR), ("error_msg", text)):
                if hasattr(result, field):  # Humble's result has neither
                    setattr(result, field, value)
        return result

    def end(self, state: str, text: str) -> None:
        if self._goal:
            self._goal = None
            self._ending.set_result((state, text))

    def _attend(self) -> None:
        node = self._node
        status = self._node.resolve_topic_name(f"{self._name}/_action/status")
        if self._goal and self._goal.is_cancel_requested:
            self._pilot.cancel()
        elif self._goal:
            pose, remaining, escapes = self._pilot.progress()
            feedback = NavigateToPose.Feedback(
                current_pose=pose,
                navigation_time=Duration(seconds=max(node.seconds() - self._began, 0)).to_msg(),
                estimated_time_remaining=Duration(seconds=remaining / node.params.speed).to_msg(),
                number_of_recoveries=escapes,
                distance_remaining=remaining,
            )
            self._goal.publish_feedback(feedback)
        elif node.count_publishers(status) > 1:
            node.get_logger().info(f"another node serves {self._name}, so this one no longer does")
            self._server.destroy()
            node.destroy_timer(self._timer)
