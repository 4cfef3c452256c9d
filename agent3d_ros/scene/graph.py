"""The scene as a graph: storeys hold rooms, rooms hold objects, and edges say how they lie to each other."""

from dataclasses import asdict
from typing import Any, Literal, NamedTuple

from agent3d_ros.scene.queries.relations import Relations
from agent3d_ros.scene.semantic_map import SemanticMap


class GraphEdge(NamedTuple):
    """Between two objects' ids. "next to" holds both ways, and is listed once."""

    subject: int
    relation: Literal["on", "inside", "next to"]
    object: int


def relations_of(built: SemanticMap) -> list[GraphEdge]:
    relations = Relations(built)
    edges = {GraphEdge(thing.id, "on", thing.on) for thing in built.objects if thing.on is not None}
    edges |= {GraphEdge(thing.id, "inside", thing.inside) for thing in built.objects if thing.inside is not None}
    for thing in built.objects:
        for other in relations.related("next to", thing):
            edges.add(GraphEdge(min(thing.id, other.id), "next to", max(thing.id, other.id)))
    return sorted(edges)


def node_link(built: SemanticMap) -> dict[str, Any]:
    """For networkx.node_link_graph. Its releases look for the edges under "links" or "edges", so both are given."""
    nodes = [{"id": f"storey/{i}", "kind": "storey", "floor_z": z} for i, z in enumerate(built.floors_z)]
    nodes += [{**asdict(room), "id": f"room/{room.id}", "kind": "room"} for room in built.rooms]
    nodes += [{**asdict(thing), "id": f"object/{thing.id}", "kind": "object"} for thing in built.objects]

    def edge(source: str, relation: str, target: str, **more: Any) -> dict[str, Any]:
        return {"source": source, "target": target, "relation": relation, **more}

    edges = [edge(f"room/{room.id}", "in", f"storey/{room.storey}") for room in built.rooms]
    for thing in built.objects:
        holder = f"storey/{thing.storey}" if thing.room is None else f"room/{thing.room}"
        edges.append(edge(f"object/{thing.id}", "in", holder))
    for doorway in built.doorways:
        for a, b in (doorway.rooms, doorway.rooms[::-1]):
            edges.append(edge(f"room/{a}", "doorway", f"room/{b}", width_m=doorway.width_m, ends=doorway.ends))
    for subject, relation, other in relations_of(built):
        edges.append(edge(f"object/{subject}", relation, f"object/{other}"))
        if relation == "next to":
            edges.append(edge(f"object/{other}", relation, f"object/{subject}"))
    about = {"source": built.provenance.source}
    return {"directed": True, "multigraph": True, "graph": about, "nodes": nodes, "edges": edges, "links": edges}
