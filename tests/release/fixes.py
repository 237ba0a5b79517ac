"""The recorded episodes that a fix has changed since their release. Every other part of every case keeps its bits.

Each entry names the wrong result, then the cases and the parts of them that the fix changes.
`record.py fixes` pins those parts anew, in fingerprints-fixed.json.
"""

from fnmatch import fnmatch

EVERY_PART = "poses observations rewards endings progress crashed"
FIXES = {
    "A lone car of parallel_env drove through walls.": {
        "one-car pettingzoo": f"{EVERY_PART} is_success lap_time",
    },
    "The size of the training pool also set the size of the validation and test pools.": {
        "NeuroCar-Random-v0 discrete *": "all",
        "NeuroCar-Random-v0 gas *": "all",
        "test-pool batch": EVERY_PART,
        "test-pool single": f"{EVERY_PART} is_success lap_time",
    },
    "Under action_repeat, the batch ranked cars only once an action, so the engines paid `lead` differently.": {
        "cars-lead-repeat batch": "rewards",
    },
    "Under action_repeat, the engines gave different last observations to a car that went out within an action.": {
        "cars-to-the-finish pettingzoo": "observations",
        "cars-lead-repeat pettingzoo": "observations",
    },
    "info['steps'] added up over the episode.": dict.fromkeys(
        ["laps *", "repeat *", "race-to-the-finish *", "lead-repeat *"], "steps"
    ),
    "info['steps'] was missing, or added up, where learners share a world: cars that were out counted as driving.": {
        "cars*": "steps",
    },
    "On the highway, a long grid reached into the traffic.": {
        "cars-in-traffic batch": f"{EVERY_PART} cars_passed position",
        "cars-in-traffic pettingzoo": f"{EVERY_PART} cars_passed position is_success lap_time",
    },
    "With chosen poses, a car's position counted from its own start.": {
        "cars-chosen-start *": "position rewards",
    },
    "The rewards `lap`, `race` and `checkpoints` paid for the way from the grid to the line.": dict.fromkeys(
        ["race *", "race-to-the-finish *", "cars-lap *", "cars-checkpoints *"], "rewards"
    ),
    "Of two cars that touched, only the one that seemed to blame was out.": {
        "race batch": "observations",
        "race single": "observations",
        "race-to-the-finish batch": "observations",
        "race-to-the-finish single": "observations",
        "opponents batch": "observations",
        "opponents single": "observations",
        "lead batch": "observations",
        "lead single": "observations",
        "lead-repeat batch": "observations",
        "race-varied batch": "observations",
        "race-varied single": "observations",
        "race-pixels batch": "observations",
        "race-pixels single": "observations",
        "cars batch": "poses rewards observations progress crashed position",
        "cars pettingzoo": "poses rewards endings observations progress is_success crashed lap_time position",
        "cars-lap batch": "poses observations progress crashed",
        "cars-lap pettingzoo": "poses endings observations progress is_success crashed lap_time position",
        "cars-sprint pettingzoo": "poses rewards endings observations progress is_success crashed lap_time position",
        "cars-to-the-finish batch": "poses rewards endings observations progress is_success crashed lap_time position",
        "cars-to-the-finish pettingzoo": "poses rewards endings progress is_success crashed lap_time position",
        "cars-lead-repeat batch": "poses endings observations progress crashed position",
        "cars-lead-repeat pettingzoo": "poses rewards endings progress is_success crashed lap_time position",
        "cars-checkpoints batch": "poses observations progress crashed",
        "cars-checkpoints pettingzoo": "poses endings observations progress is_success crashed lap_time position",
        "cars-16 batch": "poses rewards endings observations crashed position",
        "cars-16 pettingzoo": "poses rewards endings observations progress is_success crashed lap_time position",
        "cars-and-opponents batch": "poses rewards endings observations progress crashed position",
        "cars-and-opponents pettingzoo": (
            "poses rewards endings observations progress is_success crashed lap_time position"
        ),
        "cars-pixels pettingzoo": "poses rewards endings pixels vector progress is_success crashed lap_time position",
    },
    "A car that was out still got pictures.": {
        "cars-pixels batch": "pixels",
    },
}


def changed_parts(case):
    """Return the names of the parts of a case that some fix has changed."""
    entries = (entry for changes in FIXES.values() for entry in changes.items())
    return {part for pattern, parts in entries if fnmatch(case, pattern) for part in parts.split()}
