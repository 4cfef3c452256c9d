"""The mapper's topics for named places and zones. A keep-out must reach a driving base at once, so none waits."""

from dataclasses import replace

from nav_msgs.msg import OccupancyGrid

from agent3d_ros.app.live.live_mapper import LiveMapper
from agent3d_ros.msg import Places
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.common.topics import latched_publishers, publish
from agent3d_ros.nodes.outputs.map_topics import MapOutput
from agent3d_ros.storage.exports import scene_messages
from agent3d_ros.storage.updates import NO_MAP

PERIOD_S = 0.1


class PlaceOutput:
    def __init__(self, node: Agent3DNode, live: LiveMapper, maps: MapOutput) -> None:
        self._node = node
        self._live = live
        self._maps = maps
        self._publishers = latched_publishers(node, {"places": Places, "keep_out_mask": OccupancyGrid})
        self._places: object = None
        self._mask: object = None
        node.every(PERIOD_S, self._publish)

    def _publish(self) -> None:
        unplaced = self._live.unplaced_zones
        layout = self._live.mapper.layout
        head = self._node.header()
        built = self._maps.newest
        if built is not NO_MAP:
            layout = layout.on_storeys(built.floors_z)
        told = replace(layout, zones=tuple(replace(zone, storey=-1) for zone in unplaced) or layout.zones)
        places = head["frame_id"], told.places, told.zones
        if places != self._places:
            self._places = places
            publish(self._publishers["places"], scene_messages.places(head, told))
        if built is NO_MAP:
            return
        grid = built.occupancy
        zones = [zone for zone in layout.zones if zone.keep_out and zone.is_on(grid)]
        mask = (head["frame_id"], zones, grid.cells.shape, grid.origin.tolist()) if zones else ()
        if mask != self._mask:
            self._mask = mask
            publish(self._publishers["keep_out_mask"], scene_messages.keep_out_grid(head, zones, grid))
