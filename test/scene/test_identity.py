"""What codes say of whether two things are one."""

import numpy as np

from agent3d_ros import Code
from agent3d_ros.scene.identity import COMMON_CODE_ODDS, Cues, code_odds, same_odds

ONE, TWO, ADDRESS = Code("qr", "1"), Code("qr", "2"), Code("qr", "https://example.org")
SOUP, BEANS = Code("barcode", "4006381333931"), Code("barcode", "5012345678900")


def thing(*codes, size=(0.5, 0.4, 0.4), color=(200, 30, 30)):
    return Cues(np.ones(3), "box", True, size, color, codes)


def test_a_code_that_was_not_read_says_nothing():
    assert same_odds(thing(ONE), thing()) == same_odds(thing(ONE), thing(SOUP)) == same_odds(thing(), thing())


def test_twins_with_other_codes_are_two_things():
    assert same_odds(thing(ONE), thing(TWO)) < 0 < same_odds(thing(), thing()) < same_odds(thing(ONE), thing(ONE))
    assert same_odds(thing(SOUP), thing(BEANS)) < 0
    assert same_odds(thing(SOUP, ONE), thing(SOUP, TWO)) < 0
    assert same_odds(thing(ADDRESS, ONE), thing(ADDRESS, TWO), repeated={ADDRESS}) < 0


def test_a_code_that_others_have_too_proves_nothing():
    assert code_odds([SOUP], [SOUP]) == code_odds([ONE], [ONE], repeated={ONE}) == COMMON_CODE_ODDS
    assert same_odds(thing(ONE), thing(ONE, size=(2.0, 1.0, 2.0), color=(20, 20, 200))) < 0
