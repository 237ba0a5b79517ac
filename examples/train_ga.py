"""What `neurocar train` does, from Python."""

import gymnasium as gym

import neurocar_env  # noqa: F401  (registers the ids)
import trainers

result = trainers.train("NeuroCar-Figure8-v0", {"ga.elites": 3}, generations=60, seed=0)  # out="DIR" keeps a run folder
print(f"First finisher in generation {result.first_success.generation}, after {result.first_success.seconds:.2f} s")

episode = trainers.play(result.champion, gym.make("NeuroCar-Figure8-v0"), seed=0)
print(f"The champion drives a lap in {episode.info['lap_time']:.2f} s")
