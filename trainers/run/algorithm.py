"""The names of the built-in algorithms."""

# Each short name is also the name of that algorithm's table.
BUILT_IN = {
    "ga": "trainers.evolution.ga:GA",
    "es": "trainers.evolution.es:ES",
    "cma": "trainers.evolution.cma:CMAES",
    "neat": "trainers.evolution.neat.optimiser:NEAT",
    "ppo": "trainers.rl.baselines:PPO",
    "sac": "trainers.rl.baselines:SAC",
    "dqn": "trainers.rl.baselines:DQN",
}
WITH_POPULATIONS = ("ga", "es", "cma", "neat")  # listed, since importing the others needs the rl extra
