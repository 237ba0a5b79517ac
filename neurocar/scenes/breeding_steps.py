"""What the GA really did between two generations, told one step at a time."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from trainers import Breeding

STEPS = ("Ranking", "Elites", "Selection", "Crossover", "Mutation")


@dataclass(frozen=True)
class Pick:
    """A car that is marked in the ranking."""

    rank: int  # 0 is the fittest
    label: str  # empty for one that lost its tournament
    parent: int | None = None  # 0 for the fitter parent and its tournament, and 1 for the other


@dataclass(frozen=True, eq=False)
class Genes:
    """One network's weights."""

    name: str
    about: str
    values: np.ndarray
    sources: np.ndarray | None = None  # for each gene, the parent that it came from
    before: np.ndarray | None = None  # the values before mutation


@dataclass(frozen=True, eq=False)
class BreedingFrame:
    """One step of a breeding."""

    generation: int  # of the parents
    step: int  # an index into STEPS
    explanation: str
    fitness: np.ndarray  # by rank
    hues: np.ndarray
    picks: tuple[Pick, ...]
    genes: tuple[Genes, ...]


_Content: TypeAlias = tuple[str, tuple[Pick, ...], tuple[Genes, ...]]  # an explanation, with the cars that it names


def breeding_frame(breeding: Breeding, step: int, child: int) -> BreedingFrame:
    """Return one of the `STEPS` of a breeding. From the selection on, it follows the child with this number."""
    if step < STEPS.index("Selection") or not len(breeding.children):
        explanation, picks, genes = _ranking(breeding) if step == 0 else _elites(breeding)
    else:
        explanation, picks, genes = _family(breeding, step, child % len(breeding.children))
    order = breeding.order
    return BreedingFrame(
        breeding.generation, step, explanation, breeding.fitness[order], breeding.parents.hues[order], picks, genes
    )


def _genes_of(breeding: Breeding, rank: int, name: str, parent: int | None = None) -> Genes:
    row = breeding.order[rank]
    values = breeding.parent_genes[row]
    sources = None if parent is None else np.full(len(values), parent)
    return Genes(name, f"rank {rank + 1}, fitness {breeding.fitness[row]:.1f}", values, sources)


def _ranking(breeding: Breeding) -> _Content:
    count = len(breeding.order)
    explanation = (
        f"All {count} cars have driven, and each has its fitness: its score on the road. They are ranked by it. "
        "From here on only the rank matters, and nothing else about how a car drove."
    )
    return explanation, (), (_genes_of(breeding, 0, "the fittest"), _genes_of(breeding, count - 1, "the least fit"))


def _elites(breeding: Breeding) -> _Content:
    count = breeding.elite_count
    if not count:
        explanation = "There are no elites, so no car goes on unchanged. Even the best driver so far can be lost."
        return explanation, (), (_genes_of(breeding, 0, "the fittest"),)
    explanation = (
        f"The {'fittest goes' if count == 1 else f'{count} fittest go'} on unchanged, so the best genes so far cannot "
        f"be lost. The other {len(breeding.children)} places are for children."
    )
    picks = tuple(Pick(rank, "" if rank else "elite" + "s" * (count > 1)) for rank in range(count))
    return explanation, picks, tuple(_genes_of(breeding, rank, "elite") for rank in range(min(count, 3)))


def _family(breeding: Breeding, step: int, child: int) -> _Content:
    draws = sorted(breeding.entrants[child, : 1 if breeding.single[child] else 2].tolist(), key=min)
    names = ["parent"] if len(draws) == 1 else ["fitter parent", "other parent"]
    picks = tuple(
        Pick(rank, name if rank == min(ranks) else "", parent)
        for parent, (name, ranks) in enumerate(zip(names, draws, strict=True))
        for rank in sorted(set(ranks))
    )
    parents = tuple(_genes_of(breeding, min(draws[parent]), name, parent) for parent, name in enumerate(names))
    crossed, mutated = breeding.crossed[child], breeding.child_genes[child]
    sources = (crossed != parents[0].values).astype(int)
    name = f"child {child + 1} of {len(breeding.children)}"
    if STEPS[step] == "Selection":
        return _how_chosen(breeding, draws), picks, parents
    if STEPS[step] == "Crossover":
        differing = int((parents[0].values != parents[-1].values).sum())
        explanation = (
            f"Each gene comes from one of the parents: from the fitter with a chance of "
            f"{breeding.settings.fitter_parent_bias:.0%}. These two differ in {differing} genes, and the child took "
            f"{sources.sum()} of those from the other parent."
            if len(draws) == 2
            else "This child has one parent, so there is no crossover: it starts as a copy."
        )
        return explanation, picks, (*parents, Genes(name, "before mutation", crossed, sources))
    changed = int((crossed != mutated).sum())
    genes = Genes(name, f"{changed} genes mutated", mutated, sources, crossed)
    return _how_mutated(breeding, changed), picks, (*parents, genes)


def _how_chosen(breeding: Breeding, draws: list[list[int]]) -> str:
    settings = breeding.settings
    if settings.selection == "best":
        return "The fittest car is the only parent of every child."
    if settings.selection == "truncation":
        return f"Parents are drawn at random from the fittest {settings.parent_share:.0%}. The rest have no children."
    held = "; ".join(
        f"of ranks {', '.join(str(rank + 1) for rank in sorted(ranks))}, rank {min(ranks) + 1} wins" for ranks in draws
    )
    return (
        f"For each parent, {settings.tournament_size} cars are drawn at random for a tournament, and the fittest wins: "
        f"{held}. Fit cars win often, but weaker ones get their chance."
    )


def _how_mutated(breeding: Breeding, changed: int) -> str:
    settings = breeding.settings
    if settings.mutation == "blend":
        how = f"Every gene moves {settings.mutation_rate:.0%} of the way to a random value"
    else:
        how = f"Each gene has a chance of {settings.mutation_rate:.0%} to get a random nudge"
    return f"{how}. Here {changed} changed, in pink; a tick shows the old value. This is where anything new comes from."
