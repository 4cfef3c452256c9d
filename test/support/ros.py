"""The test's own node: it plays camera and client to nodes in other processes."""

import os
import re
import time
from contextlib import ExitStack

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2

from agent3d_ros.action import Explore
from agent3d_ros.msg import MapperStatus
from agent3d_ros.nodes.common.processes import running
from agent3d_ros.nodes.common.topics import LATCHED, message_class, publish
from agent3d_ros.storage.exports import messages
from support.paths import ROOT


def rows_of(cloud):
    return np.frombuffer(cloud.data, messages.POINT)


def xyz_of(cloud):
    return np.frombuffer(cloud.data, np.float32).reshape(-1, 7)[:, :3]


class Probe:
    def __init__(self, folder):
        self.node, self.executor = rclpy.create_node("probe"), SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.processes, self.publishers, self.log_path = ExitStack(), {}, folder / "nodes.log"
        self.clients, self.started = {}, []
        self.clouds = self.listen("/agent3d/semantic_map", PointCloud2)
        self.statuses = self.listen("/agent3d/status", MapperStatus)
        self.diagnostics = self.listen("/diagnostics", DiagnosticArray, 10)

    def close(self):
        self.processes.close()
        print(self.log)
        for client in self.clients.values():
            client.destroy()
        self.executor.shutdown()
        self.node.destroy_node()

    @property
    def log(self):
        return self.log_path.read_text() if self.log_path.exists() else ""

    def start(self, node, **parameters):
        return self._run(f"agent3d_ros.nodes.{node}", parameters)

    def start_true(self, node, **parameters):
        """The node sees the small room by its truth, and loads no model."""
        return self._run("support.true_node", parameters, AGENT3D_TRUE_NODE=node)

    def simulate(self, **parameters):
        return self._run("support.small_simulator", parameters)

    def _run(self, module, parameters, **variables):
        with pytest.MonkeyPatch.context() as patch, self.log_path.open("a") as output:
            patch.setenv("PYTHONPATH", str(ROOT / "test"), prepend=os.pathsep)
            for name, value in variables.items():
                patch.setenv(name, value)
            self.started.append(self.processes.enter_context(running(module, output, **parameters)))
        return self.started[-1]

    def listen(self, topic, kind, qos=LATCHED):
        received = []
        self.node.create_subscription(kind, topic, received.append, qos)
        return received

    def until(self, condition, seconds=90):
        deadline = time.monotonic() + seconds
        has_failed = False
        while not (result := condition()):
            assert not has_failed, "a node has ended with an error"
            assert time.monotonic() < deadline, "the condition never held"
            has_failed = any(process.poll() in (1, 2) for process in self.started)
            self.executor.spin_once(0.02)
        return result

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end, seconds + 90)

    def play(self, entries, best_effort=False, period_s=0.15):
        """Publish entries as `support.bags` makes them, in their order, once the mapper listens."""
        new = {topic: kind for _, topic, kind, _ in entries if topic not in self.publishers}
        for topic, kind in new.items():
            lossy = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT) if best_effort else 20
            qos = QoSProfile(depth=20, durability=LATCHED.durability) if "static" in topic else lossy
            self.publishers[topic] = self.node.create_publisher(message_class(kind), topic, qos)
        if new:
            self.until(lambda: self.statuses and all(self.publishers[topic].get_subscription_count() for topic in new))
            self.pause(1.5)  # for the subscriptions to take on our quality of service
        for _, topic, _, fields in entries:
            publish(self.publishers[topic], fields)
            self.pause(period_s if "depth/image" in topic else 0)

    def call(self, name, kind, **request):
        client = self.node.create_client(kind, name if name.startswith("/") else f"/agent3d/{name}")
        self.until(client.service_is_ready)
        self.until((future := client.call_async(kind.Request(**request))).done)
        return future.result()

    def set(self, node, name, value):
        parameter = Parameter(name, value=value).to_parameter_msg()
        return self.call(f"/{node}/set_parameters", SetParameters, parameters=[parameter]).results[0]

    def explore(self, feedback=None, **goal):
        return self.send(Explore, feedback, **goal)

    def client_of(self, kind, namespace=""):
        name = f"{namespace}/agent3d/" + re.sub(r"\B([A-Z])", r"_\1", kind.__name__).lower()
        if name not in self.clients:
            self.clients[name] = ActionClient(self.node, kind, name)
        self.until(self.clients[name].server_is_ready)
        return self.clients[name]

    def send(self, kind, feedback=None, namespace="", **goal):
        client = self.client_of(kind, namespace)
        self.pause(0.5)
        collect = None if feedback is None else lambda message: feedback.append(message.feedback)
        self.until((future := client.send_goal_async(kind.Goal(**goal), collect)).done)
        return future.result()

    def result(self, handle, seconds=600):
        self.until((future := handle.get_result_async()).done, seconds)
        return future.result().result

    def diagnosed(self, text):
        return self.until(lambda: next((d.status[0] for d in self.diagnostics if text in d.status[0].message), None))

    def map_with(self, condition):
        return self.until(
            lambda: self.clouds and self.clouds[-1].width and condition(xyz_of(self.clouds[-1])) and self.clouds[-1]
        )
