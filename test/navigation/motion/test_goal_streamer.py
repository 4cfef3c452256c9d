import numpy as np
import pytest

from agent3d_ros.navigation.motion.goal_streamer import GoalStreamer
from agent3d_ros.navigation.robot import NotStarted, Stuck
from support.robots import Steered


class Goals(list):
    send = list.append

    def state(self, map_from_base):
        return "under way"

    def abandon(self, map_from_base):
        self.append(None)


def test_each_goal_lies_on_the_path_within_half_a_metre_and_a_base_that_stands_is_given_up():
    steered, goals = Steered(), Goals()
    streamer = GoalStreamer(goals, np.array([(1.0, 2), (3, 2)]), 0.0, patience_s=3)
    for x in np.arange(1, 2, 0.05):
        steered.move(x, 2)
        streamer.has_arrived(steered.base, steered.gate, 0.1)
        assert 0.3 < goals[-1][0, 3] - x <= 0.45
    for again, error in ((streamer, Stuck), (GoalStreamer(goals, np.array([(1.95, 2), (3, 2)]), 0.0, 3), NotStarted)):
        with pytest.raises(error):
            again.has_arrived(steered.base, steered.gate, 0.1)
            again.has_arrived(steered.base, steered.gate, 3.1)


def test_a_goal_that_is_called_reached_too_soon_is_sent_again():
    steered, goals = Steered(), Goals()
    streamer = GoalStreamer(goals, np.array([(1.0, 2), (3, 2)]), 0.0, patience_s=3)
    for state, sent in (("under way", 1), ("under way", 1), ("reached", 2)):
        goals.state = lambda pose, state=state: state
        assert not streamer.has_arrived(steered.base, steered.gate, 0.1)
        assert len(goals) == sent
