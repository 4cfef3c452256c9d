"""What a runtime is given, and what it gives back."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from agent3d_ros.core.geometry.camera import Array

Network = Callable[..., list[Array]]  # takes and gives arrays, as its Graph's module does tensors


@dataclass(frozen=True, eq=False)
class Graph:
    """A torch module, and what a runtime needs to know to convert it."""

    module: Any
    example: tuple[Array, ...]  # of its inputs
    free_axes: tuple[tuple[int, ...], ...]  # for each input, the axes whose length may differ from the example's
    is_exact: bool = False  # it never runs in bfloat16
    is_large: bool = False  # its weights may be stored in float16
    int8_layers: tuple[str, ...] = ()  # the linear layers that may run in int8. The first input is then a batch.


@dataclass(frozen=True, eq=False)
class Design:
    """A model's graphs, and the tables that the code around them needs."""

    graphs: Mapping[str, Graph]
    tables: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class LoadedModel:
    networks: Mapping[str, Network]
    tables: Mapping[str, Array]


class Runtime(Hashable, Protocol):
    lanes: int  # how many threads can use a network at once, each on cores of its own
    uses_int8: bool
    batch_factor: int  # multiplies the batch sizes that suit a CPU, where that leaves the results the same

    @property
    def description(self) -> str: ...

    def load(self, model: str, part: str, design: Callable[[], Design]) -> LoadedModel:
        """`model` is a hub name or a folder. `design` is called only if needed.

        `part` tells a model's designs apart. It starts as its network's file does: `sam-448` for sam_network.py.
        """
