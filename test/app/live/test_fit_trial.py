"""The stages of a trial. The measure of fit is made up here."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from agent3d_ros.app.live import fit_trial
from agent3d_ros.app.live.fit_trial import FitTrial
from agent3d_ros.core.geometry import poses
from agent3d_ros.sources.recording import Capture

UNCLEAR = dict.fromkeys(("is_shown", "is_proven", "is_undisputed", "is_contradicted", "agrees"), False)


class OneView:
    """As a mapper with one keyframe, which was taken at the origin."""

    def __init__(self):
        view = SimpleNamespace(stored_depth="depth", map_from_camera=np.eye(4), whole_frame=lambda: "frame")
        self.keyframes = [SimpleNamespace(view=view)]
        self.fused = []
        self.integrate = self.fused.append


@pytest.fixture
def fit(monkeypatch):
    made_up = SimpleNamespace(**UNCLEAR, has_overlap=True, doubt="it is unclear")
    monkeypatch.setattr(fit_trial, "fit_of", lambda views, mapper, stored: made_up)
    return made_up


def trial_with_path_to(x, align=False):
    path = np.array([([x, 0, 0],)], [("position", float, 3)])
    return FitTrial(SimpleNamespace(observations=[], trajectory=path), Path("map"), align, OneView())


def passes(trial, has_ended=False):
    trial.check_as_given(has_ended)
    return trial.map_from_apart is not None


def test_frames_that_are_shown_to_fit_are_admitted_for_good(fit):
    fit.is_shown = fit.is_proven = True
    trial = trial_with_path_to(5)
    assert passes(trial)
    mapper = OneView()
    trial.admit_frames(mapper, None)
    assert (mapper.fused, trial.apart) == (["frame"], None)
    fit.is_shown = fit.is_proven = False
    fit.is_contradicted = True
    assert trial.check_probation(mapper) == ""


def test_a_corner_that_fits_is_admitted_until_more_contradicts_it(fit):
    fit.is_shown = True
    trial = trial_with_path_to(5)
    assert passes(trial)
    trial.admit_frames(OneView(), None)
    fit.is_shown = False
    assert trial.check_probation(OneView()) == ""
    fit.is_contradicted = True
    assert trial.check_probation(OneView()) == "it is unclear"


def test_frames_that_contradict_the_map_keep_it_from_being_served(fit):
    fit.is_contradicted = True
    trial = trial_with_path_to(0)
    assert not passes(trial)
    assert trial.is_contradicted
    assert "neither used nor changed: it is unclear" in trial.problem


def test_agreement_alone_is_enough_only_at_the_end_of_the_path_or_of_the_visit(fit):
    fit.agrees = fit.is_undisputed = True
    assert passes(trial_with_path_to(0.5))
    assert not passes(trial_with_path_to(0.7))
    assert passes(trial_with_path_to(0.7), has_ended=True)
    assert not passes(trial_with_path_to(0.5, align=True), has_ended=True)


def test_after_a_failed_probation_the_end_of_the_path_no_longer_counts(fit):
    fit.agrees = True
    trial = trial_with_path_to(0)
    assert passes(trial)
    trial.admit_frames(OneView(), None)
    assert trial.check_probation(OneView()) == ""
    assert passes(trial.again(OneView()))
    fit.agrees = False
    assert trial.check_probation(OneView()) == "it is unclear"
    fit.agrees = True
    assert not passes(trial.again(OneView()))


def test_a_first_guess_stays_with_the_base_when_a_localiser_makes_the_frame_jump():
    trial = trial_with_path_to(5)
    base = poses.from_euler([1, 2, 0], yaw=0.5)
    jump = poses.from_euler([-3, 4, 0], yaw=2)
    trial.guess(poses.from_euler([7, 7, 0]))  # before any frame has come
    trial.placed(Capture(1, base, tuple, np.eye(4), base))
    driven = jump @ base @ poses.from_euler([2, 0, 0])
    trial.placed(Capture(2, driven, tuple, jump, driven))
    assert trial._first_guess().visit_from_base == pytest.approx(jump @ base)
