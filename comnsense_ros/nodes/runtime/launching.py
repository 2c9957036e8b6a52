"""The graph as launch actions. The files in launch/ declare the arguments."""

from __future__ import annotations

import glob
import shlex
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.logging import launch_config
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.declare import Value
from comnsense_ros.core.settings.files import load_settings, names_in, override, values_of
from comnsense_ros.nodes.display.rviz_layout import LAYOUT, relayed, relayed_layout
from comnsense_ros.nodes.interfaces import names
from comnsense_ros.nodes.runtime import graph
from comnsense_ros.nodes.runtime.access import access_of
from comnsense_ros.nodes.runtime.network import LOCAL_PROFILE, local_middleware, profile_variable

Declarations = Mapping[str, tuple[str | None, str]]
"""They hold each argument's default (None: it is required) and description."""

COMMON: Declarations = {
    "namespace": ("/", "The building's namespace. Devices live under it."),
    "settings": ("", "A settings file, as for the command line."),
    "params_file": ("", "A ROS parameter file, which overrides the settings."),
    "use_sim_time": ("false", "Stamp outputs by /clock."),
    "log_level": ("info", "debug, info, warn or error."),
    "network": ("false", "Let devices and the server work across hosts."),
    "remote_topics": ("false", "Open a device's own topics, and RViz, to other hosts."),
    "peers": ("", "Hosts to look for where there is no multicast, with commas between."),
}
SERVER: Declarations = {
    "output": (None, "The folder for the survey and its results."),
    "building": ("", "A grammar and reference lines, as YAML."),
    "fresh": ("false", "Start again, and keep the old survey as a backup."),
    "remote_edits": ("false", "With network:=true, let anyone there edit and withdraw."),
    "record": ("false", "Save the graph's outputs as graph.mcap in the folder."),
    "rviz": ("false", "Start RViz, and stay until it is closed."),
    "frame_id": ("", "The frame in headers. Default: the anchor's own."),
}
RATE: Declarations = {"rate": ("0", "Times real time. 0: as fast as possible, without loss.")}
_FLAGS = {"network": "--network", "remote_topics": "--remote-topics"}


class Arguments:
    def __init__(self, context: Any) -> None:
        self._values: Mapping[str, str] = context.launch_configurations
        self.settings = override(
            load_settings(self.path("settings")), dict(self._parameters()), self["params_file"]
        )
        named = names_in(self.path("settings")) | dict(self._parameters()).keys()
        self.given = {k: v for k, v in values_of(self.settings).items() if k in named}

    def __getitem__(self, name: str) -> str:
        return self._values.get(name, "")

    def flag(self, name: str) -> bool:
        value = self[name].lower()
        if value not in ("", "false", "0", "true", "1"):
            raise SettingsError(f"{name}:={self[name]}: expected true or false")
        return value in ("true", "1")

    def path(self, name: str) -> Path | None:
        return Path(self[name]).expanduser().absolute() if self[name] else None

    def paths(self, name: str) -> list[Path]:
        """Commas or spaces part them. The shell expands neither * nor ~ after `name:=`."""
        found = []
        for part in self[name].strip("[]").split(","):
            whole = Path(part.strip()).expanduser()
            for word in [str(whole)] if part.strip() and whole.exists() else shlex.split(part):
                pattern = str(Path(word).expanduser())
                found += sorted(glob.glob(pattern)) or [pattern]  # noqa: PTH207
        return list(map(Path, found))

    @property
    def server(self) -> graph.Server:
        return graph.Server(
            output=self.path("output") or Path(),
            building=self.path("building"),
            fresh=self.flag("fresh"),
            record=self.flag("record"),
            frame_id=self["frame_id"],
            stay=self.flag("rviz"),
        )

    def _parameters(self) -> Iterator[tuple[str, Value]]:
        """Yield the settings that the parameter file gives every node; they shape the graph."""
        file = self.path("params_file")
        document = yaml.safe_load(file.read_bytes()) or {} if file else {}
        for name, value in document.get("/**", {}).get("ros__parameters", {}).items():
            if hasattr(Settings(), name.partition(".")[0]):
                nested = value.items() if isinstance(value, dict) else [("", value)]
                yield from ((f"{name}.{key}".rstrip("."), each) for key, each in nested)


def describe(
    declarations: Declarations, nodes_of: Callable[[Arguments], list[graph.NodeSpec]]
) -> Any:
    def start(context: Any) -> list[Any]:
        arguments = Arguments(context)
        specs = nodes_of(arguments)
        replayed = {spec.namespace for spec in specs if spec.executable == "bag_replayer"}
        actions = [_node(spec, arguments, spec.namespace in replayed) for spec in specs]
        if not any(map(arguments.flag, _FLAGS)):
            actions.append(LogInfo(msg="Reachable from this host only; network:=true opens it."))
        if arguments.flag("rviz"):
            relay = graph.NodeSpec("view_relay", names.join(arguments["namespace"]))
            actions += [_node(relay, arguments), _rviz(arguments)]
        return actions

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in {**declarations, **COMMON}.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def _node(spec: graph.NodeSpec, arguments: Arguments, replay: bool = False) -> Any:
    def on_exit(event: Any, context: Any) -> Any:
        if event.returncode and not context.is_shutdown:  # only an exception fails a launch
            raise RuntimeError(f"the node {spec.label} died with status {event.returncode}")
        return None if context.is_shutdown else Shutdown(reason=f"{spec.label} has finished")

    values = {
        **spec.parameters,
        "settings_file": str(arguments.path("settings") or ""),
        "use_sim_time": arguments.flag("use_sim_time"),
    }
    if spec.executable == "map_aggregator":
        values["remote_edits"] = arguments.flag("remote_edits")
    own = {name: ParameterValue(value, value_type=type(value)) for name, value in values.items()}
    flags = [flag for name, flag in _FLAGS.items() if arguments.flag(name)]
    if arguments["peers"] and not flags:
        raise SettingsError("peers:= needs network:=true")
    peers = ";".join(arguments["peers"].replace(",", " ").split())
    return Node(
        package="comnsense_ros",
        executable=spec.executable,
        namespace=spec.namespace,
        parameters=[own, *filter(None, [arguments.path("params_file")])],
        remappings=_remappings(arguments) if spec.executable == "wall_extractor" else [],
        arguments=[*flags, "--replay"] if replay else flags,
        ros_arguments=["--log-level", arguments["log_level"]],
        additional_env={"ROS_STATIC_PEERS": peers} if peers else {},
        output="screen",
        sigterm_timeout="30",  # the aggregator plans once more before it ends
        on_exit=on_exit,
    )


def _remappings(arguments: Arguments) -> list[tuple[str, ...]]:
    rules = [tuple(rule.split(":=")) for rule in arguments["remap"].replace(",", " ").split()]
    if any(len(rule) != 2 for rule in rules):
        raise SettingsError(f"remap:={arguments['remap']}: expected FROM:=TO, as in tf:=/tf")
    return rules


def _rviz(arguments: Arguments) -> Any:
    local = local_middleware({}) | {profile_variable(): str(LOCAL_PROFILE)}
    relay = access_of(graph.ROLES["view_relay"], *map(arguments.flag, _FLAGS))
    layout = Path(launch_config.log_dir, LAYOUT.name)
    layout.write_text(yaml.safe_dump(relayed_layout()))
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=names.join(arguments["namespace"]),
        arguments=["-d", str(layout)],
        remappings=[("/tf_static", relayed("tf_static"))],
        parameters=[{"use_sim_time": arguments.flag("use_sim_time")}],
        additional_env={} if relay.is_open else local,
        on_exit=Shutdown(reason="RViz was closed"),
    )
