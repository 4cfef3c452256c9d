"""The MCP server on a running mapper and planner, with the protocol's official client."""

import math
from concurrent.futures import ThreadPoolExecutor

import anyio
from nav_msgs.msg import Odometry

from agent3d_ros.srv import LoadMap, Locate
from support.assistant import assistant


def beside(probe, talk):
    """The probe must spin while the assistant talks."""
    with ThreadPoolExecutor(1) as pool:
        probe.until((ended := pool.submit(anyio.run, talk)).done, 300)
    return ended.result()


def test_an_assistant_reads_and_edits_the_live_map_and_drives_only_where_the_planner_may(
    probe, recorded_folder, room_ply
):
    odometry = probe.listen("/odom", Odometry, 1)
    probe.start_true("mapper", labeller="none")
    assert probe.call("load_map", LoadMap, path=str(recorded_folder)).success
    assert probe.call("locate", Locate, phrase="the couch").found
    assert not probe.call("locate", Locate, phrase="the bathtub").found
    probe.simulate(source=room_ply, start="0.6,3.4,1.5", speed_m_s=3, rate_hz=2)
    planner = probe.start("planner", sensor_timeout_s=60)
    probe.until(lambda: odometry)

    def moved_m():
        position = odometry[-1].pose.pose.position
        return math.dist((position.x, position.y), (0.6, 3.4))

    async def talk():
        async with assistant("--live", "--allow-edits", "--allow-motion") as client:
            (sofa,) = (await client.call_tool("find", {"what": "sofa"})).structured_content["objects"]
            assert len((await client.call_tool("look", {"place": sofa["id"], "count": 1})).content) == 2
            await client.call_tool("edit", {"action": "name", "target": sofa["id"], "text": "the throne"})
            refused = await client.call_tool("go_to", {"request": "the throne"})
            assert refused.is_error
            assert "allow_motion" in refused.content[0].text
            assert moved_m() < 0.01
            planner.kill()
            probe.start_true("planner", allow_motion=True, start_is_clear=True, sensor_timeout_s=60)
            with anyio.fail_after(120):
                while (drive := await client.call_tool("go_to", {"request": "the throne"})).is_error:
                    await anyio.sleep(1)  # until the new planner has taken the old one's place
            while drive.structured_content.get("driving"):
                drive = await client.call_tool("go_to", {"request": "the throne"})
            assert drive.structured_content["found"]

    beside(probe, talk)
    assert moved_m() > 1
