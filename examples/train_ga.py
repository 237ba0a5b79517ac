"""What `neurocar train` does, from Python."""

import neurocar

result = neurocar.train(settings={"ga.elites": 3}, generations=60, seed=0)
print(f"First finisher in generation {result.first_success.generation}, after {result.first_success.seconds:.2f} s")
print(f"The champion, in {result.out}, drives a lap in {result.test.lap_time:.2f} s")
