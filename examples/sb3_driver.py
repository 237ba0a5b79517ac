"""A saved Stable-Baselines3 model as a driver. Needs the `rl` extra.

From the folder that holds this file and your model.zip:

    neurocar eval sb3_driver:model
    neurocar video sb3_driver:model -o lap.mp4

Add --env or --preset if the model was not trained on the figure-eight's default observations.
"""

from stable_baselines3 import PPO

# This unpickles the file, which can run any code. NeuroCar never does that for you: load only what you trust.
# Anything with `predict` is a driver, and acts deterministically. If the model was trained under VecNormalize, name a
# function that normalises the observation first, like `policy` in plain_sb3.py.
model = PPO.load("model.zip", device="cpu")
