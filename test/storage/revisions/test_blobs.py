import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros.core.files.atomic import drafting
from agent3d_ros.storage.format.manifest import checksum_of
from agent3d_ros.storage.revisions.blobs import WINDOW_BYTES, BlobStore, apply_delta, encode_delta


@given(st.binary(max_size=300), st.binary(max_size=300), st.integers(0, 3000))
def test_a_delta_gives_its_file_back(start, other, repeats):
    base = start + other * repeats
    content = other + base
    for against in (base, b"", content):
        assert apply_delta(against, encode_delta(content, against)) == content


def test_a_window_that_did_not_change_costs_four_bytes():
    base = np.random.default_rng(0).bytes(3 * WINDOW_BYTES)
    assert encode_delta(base, base) == bytes(12)
    assert len(encode_delta(base[:-1] + b"!", base)) < 500


VERSIONS = [b"first " * 50, b"second " * 50, b"third " * 50]
FIRST, SECOND, THIRD = map(checksum_of, VERSIONS)


@pytest.fixture
def chain(tmp_path):
    """The third version is the map's own file, and each earlier one is a delta against the next."""
    with drafting(tmp_path) as draft:
        blobs = BlobStore(tmp_path, {})
        draft.write("objects.json", VERSIONS[2])
        blobs.put(draft, SECOND, VERSIONS[1], (THIRD, VERSIONS[2]))
        blobs.put(draft, FIRST, VERSIONS[0], (SECOND, VERSIONS[1]))
    return BlobStore(tmp_path, {"objects.json": THIRD})


def test_a_chain_of_deltas_gives_each_version_and_needs_its_bases(chain):
    assert [chain.read(checksum) for checksum in (FIRST, SECOND, THIRD)] == VERSIONS
    assert chain.needed_for([FIRST], in_folder={THIRD}) == {FIRST, SECOND}
    assert chain.needed_for([SECOND], in_folder=set()) == {SECOND, THIRD}


def test_a_changed_base_is_noticed(chain, tmp_path):
    (tmp_path / "objects.json").write_text("mine")
    with pytest.raises(ValueError, match="has changed"):
        chain.read(THIRD)
    with pytest.raises(ValueError, match="is missing"):
        chain.read(checksum_of(b"other"))


def test_a_circle_of_deltas_is_damage(chain, tmp_path):
    (tmp_path / chain.entries[SECOND].name).rename(tmp_path / "revisions" / f"{SECOND}.{FIRST}.zst")
    (tmp_path / chain.entries[FIRST].name).write_bytes(bytes(4))
    with pytest.raises(ValueError, match="revisions/"):
        BlobStore(tmp_path, {}).read(FIRST)
