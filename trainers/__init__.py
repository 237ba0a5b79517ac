"""Black-box learners for any Gymnasium environment with flat observations. Higher fitness is better.

Start with `train`. docs/api.md lists every name.
"""

from typing import TYPE_CHECKING

from neurocar_base.errors import InputError
from neurocar_base.imports import lazy_names

if TYPE_CHECKING:
    from neurocar_base.settings import Settings
    from trainers.environments.description import EnvDescription
    from trainers.environments.labels import Labels, labels_of
    from trainers.evaluation.cluster import Cluster, cluster_for
    from trainers.evaluation.episodes import TEST_SEED, Episode, Transition, play
    from trainers.evolution.breeding_record import Breeding
    from trainers.evolution.cma import CMAES
    from trainers.evolution.es import ES
    from trainers.evolution.ga import GA
    from trainers.evolution.generation import GenerationView, GroupView
    from trainers.evolution.neat.optimiser import NEAT
    from trainers.evolution.optimiser import Optimiser
    from trainers.evolution.population import Population
    from trainers.policies.champion import Champion, CodeChampion, Trained, load_champion
    from trainers.policies.kinds.dense import Dense
    from trainers.policies.layout import Layout
    from trainers.policies.networks import Networks
    from trainers.policies.policy import as_policy
    from trainers.reports.lineage import lineage_image
    from trainers.reports.plots import save_plots
    from trainers.reports.statistics import Estimate, interquartile_mean
    from trainers.rl.adapter import SB3VecEnv
    from trainers.rl.baselines import DQN, PPO, SAC
    from trainers.run.algorithm import find_algorithm
    from trainers.run.folder import RunFolder
    from trainers.run.learner import Algorithm
    from trainers.run.metrics import FirstSuccess, Metrics, Result
    from trainers.run.train import train
    from trainers.run.training import Training
    from trainers.settings.config import TrainConfig
    from trainers.settings.config_file import read_config
    from trainers.settings.layers import configured

__all__ = [
    "CMAES",
    "DQN",
    "ES",
    "GA",
    "NEAT",
    "PPO",
    "SAC",
    "TEST_SEED",
    "Algorithm",
    "Breeding",
    "Champion",
    "Cluster",
    "CodeChampion",
    "Dense",
    "EnvDescription",
    "Episode",
    "Estimate",
    "FirstSuccess",
    "GenerationView",
    "GroupView",
    "InputError",
    "Labels",
    "Layout",
    "Metrics",
    "Networks",
    "Optimiser",
    "Population",
    "Result",
    "RunFolder",
    "SB3VecEnv",
    "Settings",
    "TrainConfig",
    "Trained",
    "Training",
    "Transition",
    "as_policy",
    "cluster_for",
    "configured",
    "find_algorithm",
    "interquartile_mean",
    "labels_of",
    "lineage_image",
    "load_champion",
    "play",
    "read_config",
    "save_plots",
    "train",
]
__getattr__ = lazy_names(
    __name__,
    {
        "environments.description": "EnvDescription",
        "environments.labels": "Labels labels_of",
        "evaluation.cluster": "Cluster cluster_for",
        "evaluation.episodes": "TEST_SEED Episode Transition play",
        "evolution.breeding_record": "Breeding",
        "evolution.cma": "CMAES",
        "evolution.es": "ES",
        "evolution.ga": "GA",
        "evolution.generation": "GenerationView GroupView",
        "evolution.neat.optimiser": "NEAT",
        "evolution.optimiser": "Optimiser",
        "evolution.population": "Population",
        "policies.champion": "Champion CodeChampion Trained load_champion",
        "policies.kinds.dense": "Dense",
        "policies.layout": "Layout",
        "policies.networks": "Networks",
        "policies.policy": "as_policy",
        "reports.lineage": "lineage_image",
        "reports.plots": "save_plots",
        "reports.statistics": "Estimate interquartile_mean",
        "rl.adapter": "SB3VecEnv",
        "rl.baselines": "DQN PPO SAC",
        "run.algorithm": "find_algorithm",
        "settings.config": "Settings TrainConfig",
        "settings.config_file": "read_config",
        "settings.layers": "configured",
        "run.folder": "RunFolder",
        "run.learner": "Algorithm",
        "run.metrics": "FirstSuccess Metrics Result",
        "run.train": "train",
        "run.training": "Training",
    },
)


def __dir__() -> list[str]:
    return __all__
