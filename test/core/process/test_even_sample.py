import pytest

from agent3d_ros.core.process.even_sample import EvenSample, even_indices


@pytest.mark.parametrize(("only_newest", "kept"), [(False, [0, 8, 16, 24]), (True, [26, 27, 28, 29])])
def test_a_stream_is_sampled_evenly_or_from_its_end(only_newest, kept):
    sample = EvenSample(4, only_newest)
    for item in range(30):
        sample.offer(item)
    assert (sample.kept, sample.offered) == (kept, 30)


@pytest.mark.parametrize(("length", "indices"), [(0, []), (2, [0, 1]), (11, [0, 5, 10])])
def test_a_sequence_is_sampled_from_its_first_item_to_its_last(length, indices):
    assert even_indices(length, 3).tolist() == indices
