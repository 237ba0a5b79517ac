"""NEAT's selection: which species go on, how many places each gets, and who fills them."""

import math

from trainers.evolution.neat.genomes import Breeder, Genome
from trainers.evolution.neat.species import Species

_PROTECTED_SPECIES = 2  # this many of the best never die of stagnation
_LEAST_PARENTS = 2  # in a species that has so many members
_LEAST_FITNESS_RANGE = 1.0  # species are compared on a scale of at least this much fitness


def survivors(species: list[Species], room: int, generation: int, max_stagnation: int) -> list[Species]:
    """Note each species' progress, and return those that breed, from the weakest. At most `room` of them do."""
    best = {one.key: max(member.fitness for member in one.members) for one in species}
    fitting = sorted(species, key=lambda one: (-best[one.key], one.key))[:room]
    ranked = sorted(fitting, key=lambda one: (best[one.key], one.key))
    for one in ranked:
        if one.best_fitness is None or best[one.key] > one.best_fitness:
            one.best_fitness, one.last_improved = best[one.key], generation
    improving = [one for one in ranked[:-_PROTECTED_SPECIES] if generation - one.last_improved < max_stagnation]
    return improving + ranked[-_PROTECTED_SPECIES:]


def next_sizes(species: list[Species], total: int, least: int) -> list[int]:
    """Share `total` places among the species. Each moves halfway to the size that its mean fitness earns."""
    scores = [[member.fitness for member in one.members] for one in species]
    lowest = min(map(min, scores))
    spread = max(max(map(max, scores)) - lowest, _LEAST_FITNESS_RANGE)
    merits = [(sum(own) / len(own) - lowest) / spread for own in scores]
    sizes = []
    for merit, own in zip(merits, scores, strict=True):
        earned = max(merit / sum(merits) * total, least) if sum(merits) > 0 else least
        gap = earned - len(own)
        sizes.append(len(own) + (round(gap / 2) or (gap > 0) - (gap < 0)))
    scale = total / sum(sizes)
    sizes = [max(round(size * scale), least) for size in sizes]
    while surplus := sum(sizes) - total:  # the largest species make up for the rounding
        sizes[sizes.index(max(sizes))] -= 1 if surplus > 0 else -1
    return sizes


def offspring(species: Species, size: int, elites: int, breeder: Breeder) -> dict[Genome, tuple[int, int] | None]:
    """Return a species' next `size` genomes, each with its parents' keys. Its elites come first, and have None."""
    ranked = sorted(species.members, key=lambda member: (member.fitness, member.key), reverse=True)
    parents = ranked[: max(math.ceil(breeder.settings.parent_share * len(ranked)), _LEAST_PARENTS)]
    genomes: dict[Genome, tuple[int, int] | None] = dict.fromkeys(ranked[:elites])
    while len(genomes) < size:
        first, second = breeder.rng.choice(parents), breeder.rng.choice(parents)
        child = first.crossed(second, breeder)
        child.mutate(breeder)
        genomes[child] = first.key, second.key
    return genomes
