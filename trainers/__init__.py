"""Black-box learners for any Gymnasium environment with flat observations. Higher fitness is better.

Start with `train`. docs/api.md lists every name.
"""

from typing import TYPE_CHECKING

from neurocar_base.errors import InputError as InputError
from neurocar_base.imports import lazy_exports

if TYPE_CHECKING:
    from neurocar_base.settings import Settings as Settings
    from trainers.environments.description import EnvDescription as EnvDescription
    from trainers.environments.labels import Labels as Labels
    from trainers.environments.labels import labels_of as labels_of
    from trainers.evaluation.cluster import Cluster as Cluster
    from trainers.evaluation.cluster import cluster_for as cluster_for
    from trainers.evaluation.episodes import TEST_SEED as TEST_SEED
    from trainers.evaluation.episodes import Episode as Episode
    from trainers.evaluation.episodes import Transition as Transition
    from trainers.evaluation.episodes import play as play
    from trainers.evolution.breeding_record import Breeding as Breeding
    from trainers.evolution.cma import CMAES as CMAES
    from trainers.evolution.es import ES as ES
    from trainers.evolution.ga import GA as GA
    from trainers.evolution.generation import GenerationView as GenerationView
    from trainers.evolution.generation import GroupView as GroupView
    from trainers.evolution.neat.optimiser import NEAT as NEAT
    from trainers.evolution.optimiser import Optimiser as Optimiser
    from trainers.evolution.population import Population as Population
    from trainers.policies.champion import Champion as Champion
    from trainers.policies.champion import CodeChampion as CodeChampion
    from trainers.policies.champion import Trained as Trained
    from trainers.policies.champion import load_champion as load_champion
    from trainers.policies.kinds.dense import Dense as Dense
    from trainers.policies.layout import Layout as Layout
    from trainers.policies.networks import Networks as Networks
    from trainers.policies.policy import as_policy as as_policy
    from trainers.reports.lineage import lineage_image as lineage_image
    from trainers.reports.plots import save_plots as save_plots
    from trainers.reports.statistics import Estimate as Estimate
    from trainers.reports.statistics import interquartile_mean as interquartile_mean
    from trainers.rl.adapter import SB3VecEnv as SB3VecEnv
    from trainers.rl.baselines import DQN as DQN
    from trainers.rl.baselines import PPO as PPO
    from trainers.rl.baselines import SAC as SAC
    from trainers.run.folder import RunFolder as RunFolder
    from trainers.run.learner import Algorithm as Algorithm
    from trainers.run.metrics import FirstSuccess as FirstSuccess
    from trainers.run.metrics import Metrics as Metrics
    from trainers.run.metrics import Result as Result
    from trainers.settings.config import TrainConfig as TrainConfig
    from trainers.settings.config_file import read_config as read_config
    from trainers.training.algorithms import find_algorithm as find_algorithm
    from trainers.training.resolving import configured as configured
    from trainers.training.train import train as train
    from trainers.training.training import Training as Training

__getattr__, __dir__, __all__ = lazy_exports(__file__)
