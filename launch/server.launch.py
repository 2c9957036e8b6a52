"""A building's server: ros2 launch comnsense_ros server.launch.py output:=DIR"""

from launch import LaunchDescription

from comnsense_ros.nodes.runtime.graph import NodeSpec, server_nodes
from comnsense_ros.nodes.runtime.launching import SERVER, Arguments, describe


def nodes_of(arguments: Arguments) -> list[NodeSpec]:
    return server_nodes(arguments["namespace"], arguments.server)


def generate_launch_description() -> LaunchDescription:
    return describe(SERVER, nodes_of)
