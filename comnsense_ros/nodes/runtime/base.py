"""What all of the graph's nodes share: parameters, steady timers and warnings."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import fields
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import InvalidParameterValueException
from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.declare import Meaning, V, Value
from comnsense_ros.core.settings.files import Changes, load_settings, names_in, override, values_of
from comnsense_ros.nodes.runtime.lifetime import Lifetime

SECTIONS = tuple(section.name for section in fields(Settings))
PATIENCE = 3.0  # s without data before a node says so
POLL = 0.1  # s between looks at whether the process should end


def _descriptor(default: Value, meaning: Meaning) -> Any:
    descriptor = ParameterDescriptor(
        description=meaning.text + (f" [{meaning.unit}]" if meaning.unit else ""),
        read_only=True,
        dynamic_typing=True,  # so that 5 serves for 5.0, and a device may be called 7
    )
    if meaning.limits and isinstance(default, float):
        low, high = map(float, meaning.limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    elif meaning.limits:
        low, high = map(int, meaning.limits)
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
    return descriptor


def kept_in(folder: Path | None) -> Changes:
    if folder is None:  # a device's nodes need not load the server's store
        return {}
    from comnsense_ros.server.store.settings import kept_settings, of_survey

    return of_survey(kept_settings(folder))


class StageNode(Node):  # type: ignore[misc]
    """`sections` are those of the settings that the node uses, and so shows as parameters."""

    def __init__(self, name: str, lifetime: Lifetime, sections: Collection[str] = ()) -> None:
        super().__init__(name)
        self.lifetime = lifetime
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._warned: set[str] = set()
        self.batch = self.option("batch", False, "The whole graph starts and ends together.")
        self.settings = self._read_settings()
        for key, value, meaning in self.settings.entries():
            if key.partition(".")[0] in sections:
                self.declare_parameter(key, value, _descriptor(value, meaning), True)

    def _read_settings(self) -> Settings:
        file = self.path_option("settings_file", "A settings file, which parameters override.")
        given = {
            name: parameter.value
            for name, parameter in self._parameter_overrides.items()
            if name.partition(".")[0] in SECTIONS
        }
        named, values = names_in(file), values_of(load_settings(file))
        given = {**self.kept_settings(), **{name: values[name] for name in named}, **given}
        return override(Settings(), given, f"parameters of {self.get_name()}")

    def kept_settings(self) -> Changes:
        """These hold where neither the file nor a parameter gives another value."""
        return kept_in(self.path_option("survey", "A survey's folder, whose settings are kept."))

    def option(
        self, name: str, default: V, text: str, limits: tuple[float, float] | None = None
    ) -> V:
        """Declare a parameter that is no setting, and give its value."""
        descriptor = _descriptor(default, Meaning(text, limits=limits))
        try:
            value = self.declare_parameter(name, default, descriptor).value
            converted = type(default)(value)
            if isinstance(default, bool) and converted != value:
                raise ValueError("expected true or false")
        except (InvalidParameterValueException, ValueError) as error:
            raise SettingsError(f"parameter {name} of {self.get_name()}: {error}") from error
        return converted

    def path_option(self, name: str, text: str) -> Path | None:
        value = self.option(name, "", text)
        return Path(value).expanduser() if value else None

    def required_path(self, name: str, text: str) -> Path:
        path = self.path_option(name, text)
        if path is None:
            raise SettingsError(f"{self.get_name()} needs the parameter {name}: {text}")
        return path

    def publisher(self, message_type: Any, topic: str, qos: Any) -> Any:
        """A publisher with no event handlers, which the executor would poll by the hundred."""
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        return self.create_publisher(message_type, topic, qos, event_callbacks=quiet)

    def every(self, period: float, callback: Callable[[], None]) -> Any:
        """The timer uses the steady clock, which runs whether or not anyone publishes /clock."""
        return self.create_timer(period, callback, clock=self._steady)

    def listen(self, message_type: Any, topic: str, take: Callable[[Any], None], qos: Any) -> None:
        """Subscribe to an input without which the node is idle, and say so if it stays silent."""

        def complain() -> None:
            timer.cancel()
            if not self.batch:
                self.warn(f"no data yet on {subscription.topic_name}")

        def on_message(message: Any) -> None:
            timer.cancel()
            take(message)

        timer = self.every(PATIENCE, complain)
        subscription = self.create_subscription(message_type, topic, on_message, qos)

    def warn(self, text: str, again: bool = False) -> None:
        """Log each text once, so that a lasting fault does not flood the log."""
        if again or text not in self._warned:
            if len(self._warned) > 1000:
                self._warned.clear()
            self._warned.add(text)
            self.get_logger().warning(_one_line(text))

    def note(self, text: str) -> None:
        self.get_logger().info(_one_line(text))

    def work(self) -> None:
        """The node's main work, beside the callbacks. The process ends when it returns."""
        while not self.lifetime.ended.wait(POLL):  # a signal may reach another thread than this
            pass

    def close(self) -> None:
        """Clean up after the last callback."""


def _one_line(text: str) -> str:
    return text if text.isprintable() else repr(text)[1:-1]
