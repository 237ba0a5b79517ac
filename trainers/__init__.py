"""Black-box learners for any Gymnasium environment with flat observations. Higher fitness is better."""

from typing import TYPE_CHECKING

from neurocar_base.imports import lazy_names

if TYPE_CHECKING:
    from trainers.config import TrainConfig, read_config
    from trainers.envs import EnvFactory, Envs
    from trainers.episodes import TEST_SEED, Episode, play
    from trainers.evolution.cma import CMAES
    from trainers.evolution.es import ES
    from trainers.evolution.ga import GA
    from trainers.evolution.neat import NEAT
    from trainers.evolution.optimiser import Optimiser, Population
    from trainers.learners.evolution import Evolution
    from trainers.learners.learner import adjustable_settings, is_evolutionary
    from trainers.lineage import lineage_image
    from trainers.networks.batches import Dense
    from trainers.networks.champion import Champion, load_champion
    from trainers.networks.layout import Layout
    from trainers.plots import save_plots
    from trainers.records import Metrics, Result
    from trainers.rl.adapter import SB3VecEnv
    from trainers.run_folder import RunFolder
    from trainers.sharding import Cluster
    from trainers.statistics import Estimate, interquartile_mean
    from trainers.training import Training, check_trainable, train

__all__ = [
    "CMAES",
    "ES",
    "GA",
    "NEAT",
    "TEST_SEED",
    "Champion",
    "Cluster",
    "Dense",
    "EnvFactory",
    "Envs",
    "Episode",
    "Estimate",
    "Evolution",
    "Layout",
    "Metrics",
    "Optimiser",
    "Population",
    "Result",
    "RunFolder",
    "SB3VecEnv",
    "TrainConfig",
    "Training",
    "adjustable_settings",
    "check_trainable",
    "interquartile_mean",
    "is_evolutionary",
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
        "config": "TrainConfig read_config",
        "envs": "EnvFactory Envs",
        "episodes": "TEST_SEED Episode play",
        "evolution.cma": "CMAES",
        "evolution.es": "ES",
        "evolution.ga": "GA",
        "evolution.neat": "NEAT",
        "evolution.optimiser": "Optimiser Population",
        "learners.evolution": "Evolution",
        "learners.learner": "adjustable_settings is_evolutionary",
        "lineage": "lineage_image",
        "networks.batches": "Dense",
        "networks.champion": "Champion load_champion",
        "networks.layout": "Layout",
        "plots": "save_plots",
        "records": "Metrics Result",
        "rl.adapter": "SB3VecEnv",
        "run_folder": "RunFolder",
        "sharding": "Cluster",
        "statistics": "Estimate interquartile_mean",
        "training": "Training check_trainable train",
    },
)
