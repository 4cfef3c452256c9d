"""A small room of known shape: 5 × 4 m, no ceiling, with a sofa and a plant."""

from functools import cache

import numpy as np
import trimesh

from agent3d_ros.sources.demo import decor, furniture, shapes
from agent3d_ros.sources.demo.things import DemoThing
from agent3d_ros.sources.scans.mesh import merge
from support.truth import Truth

SOFA_AT, PLANT_AT = (2.5, 0.45), (4.4, 3.4)


def room_things(sofa=True):
    paint = (0.9, 0.88, 0.8)
    walls = [shapes.box((0, 5), y, (0, 2.4), paint) for y in ((-0.05, 0), (4, 4.05))]
    walls += [shapes.box(x, (0, 4), (0, 2.4), paint) for x in ((-0.05, 0), (5, 5.05))]
    floor = shapes.sheet(np.array([[(x, y, 0.0) for y in (0, 4)] for x in (0, 5)]), (0.6, 0.45, 0.3))
    return [
        DemoThing("floor", floor),
        *(DemoThing("wall", wall) for wall in walls),
        decor.plant(np.random.default_rng(0)).at(4.4, 3.04),
        *[furniture.sofa((0.7, 0.15, 0.15), 3).at(2.5)] * sofa,
    ]


def room_mesh(sofa=True):
    return merge([thing.mesh for thing in room_things(sofa)], needs_light=True)


@cache
def room_truth():
    return Truth(room_things())


def as_trimesh(mesh):
    return trimesh.Trimesh(
        mesh.vertices, mesh.triangles, vertex_colors=(mesh.colors.clip(0, 1) * 255).astype(np.uint8), process=False
    )


def as_cloud(mesh, spacing_m=0.04):
    points, _, triangle = mesh.sample(spacing_m)
    return trimesh.PointCloud(points, (mesh.colors[mesh.triangles[triangle, 0]].clip(0, 1) * 255).astype(np.uint8))
