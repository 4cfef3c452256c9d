"""Each feature of a stored map through each interface, on a map and on one ten times as large.

Every interface runs in processes of its own, on its own copy of the map.
"""

import json
import math
import multiprocessing
import os
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import anyio
import psutil
from mcp import Client, StdioServerParameters

import agent3d_ros
from agent3d_ros.app.revising import save_map
from agent3d_ros.core.errors import Agent3DError, InputError
from agent3d_ros.core.process.progress import note
from agent3d_ros.evaluation.benchmarks.tiling import tiled_with_views
from agent3d_ros.evaluation.benchmarks.timing import benchmark, peak_memory_gb, timed
from agent3d_ros.evaluation.correcting.page_client import PageClient
from agent3d_ros.scene.queries.kinds import plural
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings

SIZES = {"small": 1, "large": 10}  # copies of the map
POLL_S = 0.02
AGENT3D = (sys.executable, "-m", "agent3d_ros")


class CallCost(NamedTuple):
    feature: str
    seconds: float
    memory_gb: float  # the peak so far, of the processes that serve the interface


@dataclass(frozen=True)
class Workload:
    """The same requests go through every interface. They are about the map's two largest named things."""

    folder: Path
    thing: int
    other: int
    label: str

    @property
    def phrase(self) -> str:
        """A new one each time, so that the cache cannot have it."""
        return f"{self.label} number {uuid.uuid4().int % 10**9}"

    @property
    def question(self) -> str:
        return f"How many {plural(self.label)} are there?"

    @property
    def task(self) -> str:
        return f"Go to the {self.label}"


Interface = Callable[[Workload], list[CallCost]]


@benchmark
def bench_interfaces(
    scratch: Path, folder: Path | None, settings: Settings, others: Mapping[str, Interface]
) -> dict[str, Any]:
    """`others` are further interfaces, such as ROS."""
    built = agent3d_ros.load_map(folder) if folder else agent3d_ros.build_map("demo", settings=settings)
    interfaces = {"command line": _command_line, "Python": _python, "MCP": _mcp, "review page": _review, **others}
    result: dict[str, Any] = {}
    rows: dict[str, dict[str, float]] = {}
    for size, count in SIZES.items():
        tiled = tiled_with_views(built, count)
        result |= {f"{size}_points": len(tiled.geometry), f"{size}_objects": len(tiled.objects)}
        save_map(tiled, scratch / size)
        for name, interface in interfaces.items():
            note(f"The {size} map, through: {name}")
            copy = shutil.copytree(scratch / size, scratch / f"{size} {name}" / "map")
            for cost in interface(_workload(built, copy)):
                row = rows.setdefault(f"{cost.feature}, {name}", {})
                row |= {f"{size}_s": cost.seconds, f"{size}_gb": cost.memory_gb}
            shutil.rmtree(copy.parent)
    return result | {"features": dict(sorted(rows.items()))}


def _workload(built: SemanticMap, folder: Path) -> Workload:
    things = sorted((each for each in built.objects if each.is_named), key=lambda each: -math.prod(each.size))
    if len(things) < 2:
        raise InputError("The map needs two named objects or more. Name one that was made with a labeller.")
    return Workload(folder, things[0].id, things[1].id, things[0].label)


def _command_line(work: Workload) -> list[CallCost]:
    folder = work.folder
    commands: dict[str, tuple[object, ...]] = {
        "start": ("--help",),
        "locate": ("locate", folder, work.phrase),
        "ask": ("ask", folder, work.question),
        "describe": ("describe", folder),
        "plan": ("plan", folder, work.task),
        "rooms": ("rooms", folder),
        "route": ("route", folder, work.thing, work.other),
        "changes": ("changes", folder),
        "edit": ("edit", folder, "name", work.thing, "alpha"),
        "history": ("history", folder),
        "undo": ("undo", folder),
        "inventory": ("export", folder, "--csv", folder.with_name("things.csv")),
        "floor plan": ("export", folder, "--plan", folder.with_name("plan.svg")),
        "relabel": ("relabel", folder, "--labels", "scannet20"),
    }
    return [CallCost(feature, *_run(arguments, folder.with_name("log"))) for feature, arguments in commands.items()]


def _run(arguments: tuple[object, ...], log: Path) -> tuple[float, float]:
    """Its seconds and its peak of memory. The exit code 1 says only that nothing was found."""
    start = time.perf_counter()
    memory_gb = 0.0
    with log.open("wb") as errors:
        process = subprocess.Popen([*AGENT3D, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=errors)
        while process.poll() is None:
            memory_gb = max(memory_gb, peak_memory_gb(process.pid))
            time.sleep(POLL_S)
    if process.returncode and "error:" in log.read_text():
        raise Agent3DError(f"agent3d {arguments[0]} failed. {log.read_text()[-600:]}")
    return time.perf_counter() - start, memory_gb


def _python(work: Workload) -> list[CallCost]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_python_costs, work).result()


def _python_costs(work: Workload) -> list[CallCost]:
    def opened() -> tuple[SemanticMap, Any]:
        built = agent3d_ros.load_map(work.folder)
        return built, agent3d_ros.Reasoner(built)

    start_s, (built, reasoner) = timed(opened)
    things = {each.id: each for each in built.objects}
    calls: dict[str, Callable[[], object]] = {
        "locate": lambda: agent3d_ros.locate(built, work.phrase),
        "locate again": lambda: agent3d_ros.locate(built, work.phrase),
        "ask": lambda: reasoner.ask([work.question]),
        "describe": reasoner.describe,
        "plan": lambda: reasoner.plan(work.task),
        "route": lambda: agent3d_ros.route(built, things[work.thing], things[work.other], 0.36),
        "edit": lambda: agent3d_ros.edit_map(work.folder, agent3d_ros.Edit("name", work.thing, "alpha")),
        "history": lambda: agent3d_ros.map_history(work.folder),
        "undo": lambda: agent3d_ros.undo_map(work.folder),
        "inventory": lambda: agent3d_ros.export_csv(built, work.folder.with_name("things.csv")),
        "floor plan": lambda: agent3d_ros.export_plan(built, work.folder.with_name("plan.svg")),
        "relabel": lambda: agent3d_ros.relabel_map(work.folder, "scannet20"),
    }
    return [CallCost("start", start_s, peak_memory_gb()), *costs_of(calls, [os.getpid()])]


def costs_of(calls: Mapping[str, Callable[[], object]], processes: list[int]) -> Iterator[CallCost]:
    for feature, call in calls.items():
        yield CallCost(feature, timed(call)[0], sum(map(peak_memory_gb, processes)))


def _mcp(work: Workload) -> list[CallCost]:
    calls: dict[str, tuple[str, dict[str, object]]] = {
        "start": ("history", {}),
        "rooms": ("rooms", {}),
        "locate": ("locate", {"phrase": work.phrase}),
        "locate again": ("locate", {"phrase": work.phrase}),
        "ask": ("ask", {"question": work.question}),
        "route": ("route", {"start": str(work.thing), "goal": str(work.other)}),
        "changes": ("history", {}),
        "edit": ("edit", {"action": "name", "target": work.thing, "text": "alpha"}),
    }
    arguments = [*AGENT3D[1:], "mcp", str(work.folder), "--allow-edits"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    costs = []
    failures: list[object] = []

    async def call_all() -> None:
        start = time.perf_counter()
        async with Client(server) as client:
            process = max(psutil.Process().children(), key=psutil.Process.create_time)
            for feature, (tool, fields) in calls.items():
                reply = await client.call_tool(tool, fields)
                failures.extend(reply.content if reply.is_error else ())
                costs.append(CallCost(feature, time.perf_counter() - start, peak_memory_gb(process.pid)))
                start = time.perf_counter()

    anyio.run(call_all)
    if failures:
        raise Agent3DError(f"An MCP tool failed: {failures[0]}")
    return costs


def _review(work: Workload) -> list[CallCost]:
    """Each time lasts until the page has the objects, their points and the queue."""
    start = time.perf_counter()
    with subprocess.Popen([*AGENT3D, "review", work.folder, "--json"], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            page = PageClient(json.loads(server.stdout.readline())["url"])
            opening = CallCost("start", time.perf_counter() - start, peak_memory_gb(server.pid))
            calls = {"edit": lambda: page.edit(action="name", target=work.thing, text="alpha"), "undo": page.undo}
            return [opening, *costs_of(calls, [server.pid])]
        finally:
            server.terminate()
