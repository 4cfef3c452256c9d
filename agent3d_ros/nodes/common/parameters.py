"""A node's parameters, from the settings schema."""

import difflib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from agent3d_ros.core.errors import InputError
from agent3d_ros.settings import (
    CHANGEABLE,
    LIVE_DEFAULTS,
    RETIRED,
    Group,
    Settings,
    fields_of,
    load_settings,
    public_url,
)
from agent3d_ros.settings.robots import TYPICAL_FAULTS


class Parameters:
    """`on_change` is called on the executor, once `settings` hold a new value."""

    def __init__(self, node: Node, groups: Iterable[type[Group]], on_change: Callable[[], None]) -> None:
        self._given: dict[str, Any] = {}
        self._on_change = on_change
        overrides = node._parameter_overrides
        for setting, group in fields_of(groups).items():
            field = group.model_fields[setting]
            is_fixed = setting not in CHANGEABLE
            # Any type is let in, so that 5 may stand for 5.0 and the schema words the complaints.
            descriptor = ParameterDescriptor(description=field.description, read_only=is_fixed, dynamic_typing=True)
            if setting == "vlm_url" and setting in overrides:  # any node can read a parameter
                value = str(overrides[setting].value)
                node.declare_parameter(setting, public_url(value), descriptor, ignore_override=True)
            else:
                value = node.declare_parameter(setting, LIVE_DEFAULTS.get(setting, field.default), descriptor).value
            if value != field.default or (setting in TYPICAL_FAULTS and setting in overrides):
                self._given[setting] = "y" if setting == "up" and value is True else value  # YAML reads y as true
        self._given |= {name: overrides[name].value for name in RETIRED if name in overrides}  # to be refused
        # A shared file holds other nodes' parameters too, so only a near miss of ours is taken for a mistake.
        for name in sorted(overrides.keys() - Settings.model_fields.keys()):
            close = difflib.get_close_matches(name, Settings.model_fields, 1, cutoff=0.8)
            if close and not node.has_parameter(name):
                raise InputError(f"There is no parameter '{name}'. Did you mean '{close[0]}'?")
        self.settings = load_settings(**(LIVE_DEFAULTS | self._given))
        node.add_on_set_parameters_callback(self._set)

    def _set(self, parameters: Sequence[Parameter]) -> SetParametersResult:
        given = self._given | {each.name: each.value for each in parameters if each.name in CHANGEABLE}
        try:
            self.settings = load_settings(**(LIVE_DEFAULTS | given))
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._given = given
        self._on_change()
        return SetParametersResult(successful=True)
