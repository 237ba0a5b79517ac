"""Races between drivers, on one shared road or as ghosts. Nothing here knows of a screen."""

from neurocar.racing.race import Race, hall_of_fame_race, load_race
from neurocar.racing.racers import Ending, Racer, Standing

__all__ = ["Ending", "Race", "Racer", "Standing", "hall_of_fame_race", "load_race"]
