"""Converting champion files of earlier formats. No other module knows what they held."""

from trainers.archive import State


def upgraded_champion(content: State) -> State:
    """Return the content of a champion file of any format, as the present format has it."""
    return {**content, "network": tagged(content["network"])} if content["format"] == 1 else content


def tagged(networks: State) -> State:
    """Return stored networks of format 1 with the tag that names their kind. There were two kinds."""
    return {"tag": "graphs" if "counts" in networks else "dense", **networks}
