import os
from xml.etree import ElementTree

import pytest

from agent3d_ros.nodes.common.dds import use_large_buffers


@pytest.mark.parametrize(("localhost_only", "addresses"), [("1", ["127.0.0.1"]), ("0", [])])
def test_localhost_only_keeps_the_profiles_udp_to_loopback(monkeypatch, localhost_only, addresses):
    monkeypatch.setattr(os, "environ", {"ROS_LOCALHOST_ONLY": localhost_only})
    use_large_buffers()
    profile = ElementTree.parse(os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"])
    assert [address.text for address in profile.iterfind(".//{*}interfaceWhiteList/{*}address")] == addresses
    assert profile.findtext(".//{*}segment_size") == str(32 * 2**20)
