"""Converting the environment options in files of formats 1 and 2, by the environment's `Traits.former_defaults`."""

import itertools
from collections.abc import Iterator, Mapping

import gymnasium

from neurocar_base.errors import InputError
from neurocar_base.protocols import Options
from neurocar_base.settings import flattened, merged
from trainers.environments.description import EnvDescription
from trainers.environments.sources import short_id


def former_defaults(env_id: object, *tables: Mapping[str, object]) -> Options:
    """Return by dotted key the defaults that those formats relied on, for tables of options laid over each other.

    A file never causes a user's module to be imported, so an id that is not registered yet has none.
    """
    if not isinstance(env_id, str):
        return {}
    env = EnvDescription(short_id(env_id) if short_id(env_id) in gymnasium.registry else env_id).read_from_file()
    try:
        options, traits = env.defaults, env.traits
    except InputError:
        return {}
    for table in tables:
        options = merged(options, table)
    registered = flattened(env.defaults)
    return {key: value for key, value in flattened(traits.former_defaults(options)).items() if key not in registered}


def upgraded_options(env_id: object, options: Options, over: Options | None = None) -> Options:
    """Return options with the former defaults that they relied on. A group's options lie `over` the environment's."""
    given = flattened(merged(over or {}, options))
    missing = {key: value for key, value in former_defaults(env_id, over or {}, options).items() if key not in given}
    return merged(options, missing) if missing else options


def former_spellings(tables: list[Options], defaults: Options) -> Iterator[list[Options]]:
    """Yield each form that these tables may have had before `upgraded_options` added some of `defaults`."""
    for count in range(1, len(defaults) + 1):
        for added in itertools.combinations(defaults.items(), count):
            yield [merged({}, dict(item for item in flattened(table).items() if item not in added)) for table in tables]
