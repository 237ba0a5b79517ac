import numpy as np
import pytest
import shapely
from support import REAL_TRACKS

from neurocar_env import Car, Track, load_track, reference_lap, reference_lap_time
from neurocar_env.tracks.reference.lap import _time_and_gradient, lap_along
from neurocar_env.tracks.reference.point_mass import limits_of


def test_a_straight_takes_the_closed_form_time():
    rate = 7000 / 1200 / 39  # v = 39 tanh(rate t)
    expected = np.arccosh(np.exp(800 * rate / 39)) / rate
    assert reference_lap_time(Track([(0, 0), (800, 0)])) == pytest.approx(expected, rel=2e-3)


def test_cornering_speed_is_what_the_grip_allows():
    circle = 20 * np.exp(2j * np.pi * np.arange(400) / 400)
    speeds = lap_along(np.column_stack([circle.real, circle.imag])).speeds
    assert speeds[-20] == pytest.approx(np.sqrt(1.1 * 9.81 * 20), rel=0.01)


def test_the_gradient_matches_finite_differences():
    line, limits = load_track("circuit").centerline[::3] @ [1, 1j], limits_of(Car())
    nudge = 1e-7 * np.exp(1j * np.arange(len(line)) ** 2)
    slope = (_time_and_gradient(line, limits)[1] * nudge.conj()).real.sum()
    assert (
        _time_and_gradient(line + nudge, limits)[0] - _time_and_gradient(line - nudge, limits)[0]
    ) / 2 == pytest.approx(slope, rel=0.01)


def test_the_line_stays_on_the_road_and_beats_the_centre():
    track = load_track("figure8")
    lap = reference_lap(track)
    assert shapely.contains_xy(track.surface.buffer(-0.85), lap.line).all()
    assert lap.seconds <= 0.93 * lap_along(track.centerline).seconds
    assert reference_lap_time(track, Car(grip=0.5)) > lap.seconds


@pytest.mark.skipif(not (REAL_TRACKS / "tum").is_dir(), reason="no folder of real tracks; see NEUROCAR_TRACKS")
def test_monza_is_no_slower_than_its_published_race_line():
    published = lap_along(np.loadtxt(REAL_TRACKS / "tum" / "Monza_raceline.csv", delimiter=","))
    assert reference_lap_time(REAL_TRACKS / "tum" / "Monza.csv") <= 1.01 * published.seconds
