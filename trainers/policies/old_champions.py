"""Converting champion files of earlier formats. No other module knows what they held."""

from trainers.archive import FORMATS, State
from trainers.environments.old_options import upgraded_options


def upgraded_champion(content: State) -> State:
    """Return the content of a champion file of any format, as the present format has it."""
    if content["format"] == FORMATS["champion"]:
        return content
    network = tagged(content["network"]) if content["format"] == 1 else content["network"]
    return {**content, "network": network, "about": upgraded_about(content["about"])}


def upgraded_about(about: State) -> State:
    """Return a champion's `about` of format 1 or 2, with the defaults that its environment's options relied on."""
    options = about.get("env_options", {})
    upgraded = upgraded_options(about.get("env_id"), options) if isinstance(options, dict) else options
    return about if upgraded is options else {**about, "env_options": upgraded}


def tagged(networks: State) -> State:
    """Return stored networks of format 1 with the tag that names their kind. There were two kinds."""
    return {"tag": "graphs" if "counts" in networks else "dense", **networks}
