"""What a runtime is given, and what it gives back."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from agent3d_ros.core.geometry.camera import Array


@dataclass(frozen=True, eq=False)
class Graph:
    """A torch module, and an example of its inputs. `free_axes` has, for each input, the axes whose length may differ.

    One that `is_exact` always runs in float32. The weights of one that `is_large` may be stored in float16.
    `int8_layers` names the linear layers that may run in int8.
    """

    module: Any
    example: tuple[Array, ...]
    free_axes: tuple[tuple[int, ...], ...]
    is_exact: bool = False
    is_large: bool = False
    int8_layers: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Design:
    """A model's graphs, and the tables that the code around them needs."""

    graphs: Mapping[str, Graph]
    tables: Mapping[str, Array] = field(default_factory=dict)


class Network(Protocol):
    def __call__(self, *inputs: Array) -> list[Array]: ...


@dataclass(frozen=True, eq=False)
class LoadedModel:
    networks: Mapping[str, Network]
    tables: Mapping[str, Array]


class Runtime(Hashable, Protocol):
    lanes: int  # how many threads can use a network at once, each on cores of its own
    batch_factor: int  # how many times as much as a CPU it is given at once, where that leaves the results the same

    @property
    def description(self) -> str: ...

    def load(self, model: str, part: str, design: Callable[[], Design]) -> LoadedModel:
        """`model` is a hub name or a folder. `part` tells its designs apart. `design` is called only if needed."""
