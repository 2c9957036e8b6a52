"""The whole graph: ros2 launch comnsense_ros pipeline.launch.py bags:=A,B output:=DIR"""

from pathlib import Path

from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.logging import get_logger

from comnsense_ros.nodes.runtime.bag_inputs import open_bags
from comnsense_ros.nodes.runtime.graph import NodeSpec, pipeline_nodes
from comnsense_ros.nodes.runtime.launching import RATE, SERVER, Arguments, describe


def nodes_of(arguments: Arguments) -> list[NodeSpec]:
    demo = Path(get_package_share_directory("comnsense_ros"), "rosbags").glob("*/metadata.yaml")
    paths = arguments.paths("bags") or sorted(file.parent for file in demo)
    rate, tell = float(arguments["rate"]), get_logger("comnsense_ros").info
    settings, bags = open_bags(paths, arguments.server, arguments.given, tell)
    return pipeline_nodes(arguments["namespace"], bags, arguments.server, settings, rate)


def generate_launch_description() -> LaunchDescription:
    bags = ("", "One bag a device, with commas or spaces between. Default: the demo's.")
    return describe({"bags": bags, **RATE, **SERVER}, nodes_of)
