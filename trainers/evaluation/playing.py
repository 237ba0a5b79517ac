"""The kernel that plays whole episodes: policy and step in turn, with no Python and no barrier between steps.

Each thread has a pack of its own. A game has a lane for each player; an episode played alone is a game of one.
When a game's last episode ends, its lanes take the next game from a queue that all threads share.
"""

from neurocar_base.simd.atomics import atomic_add, atomic_load
from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import call_kernel, inlined, range_kernel
from neurocar_base.simd.lanes import WIDTH, bits, count_bits, load, load_flags, mask_of, store, where
from neurocar_base.simd.pack import Pack
from neurocar_base.simd.structs import Addresses, Bytes, Floats64, Struct, Words, address_of, pointer_at
from trainers.policies.kernel import Pass, clear_memory, load_network

# Indices in Queue.counters, and its length. They lie a cache line apart, since every thread reads STOPPING every step.
TAKEN, STOPPING, COUNTERS = 0, 16, 32


class Runner(Struct):
    """The episodes that one thread is playing, one in each lane of its pack."""

    live: int  # a bit for each lane whose episode is running
    steps: int  # of the pack
    env_steps: int  # of running episodes
    ended: int
    succeeded: int
    pack: Pack
    policy: Pass  # its `rows` say which episode each lane plays
    returns: Floats64


class Queue(Struct):
    """The episodes of one task."""

    runners: Addresses
    forward: int  # the policy's kernel
    players: int  # of each game
    first_lanes: int  # a bit for the first lane of each game that a runner plays at once
    quota: int  # all runners pause when one has taken this many steps
    counters: Addresses
    rows: Addresses  # of the task: each game's first, in the order of play
    count: int  # of games
    seeds: Words
    # A row for each of the task's.
    returns: Floats64
    lengths: Floats64
    successes: Floats64


_RUNNER, _QUEUE = Runner.pointer, Queue.pointer


@inlined
def add_step(live: int, returns: Floats64, rewards: Floats64, terminated: Bytes, truncated: Bytes) -> int:
    """Add a step's rewards to the returns of the lanes in `live`. Return those of them whose episode has ended."""
    store(returns, 0, load(returns, 0) + where(mask_of(live), load(rewards, 0), 0.0), WIDTH)
    return live & bits(load_flags(terminated, 0) | load_flags(truncated, 0))


@inlined
def _fill(queue: Queue, runner: Runner) -> int:
    """Give the lanes of games that are over the next games, and return those lanes."""
    free = queue.first_lanes
    for player in range(queue.players):
        free &= ~(runner.live >> player)
    if not free or atomic_load(queue.counters, TAKEN) >= queue.count:
        return 0
    place = atomic_add(queue.counters, TAKEN, count_bits(free))
    starting = 0
    for first_lane in each_lane(free):
        for player in range(queue.players if place < queue.count else 0):
            lane, row = first_lane + player, queue.rows[place] + player
            load_network(runner.policy, lane, row)
            runner.pack.seeds[lane] = queue.seeds[row]
            runner.returns[lane] = 0.0
            starting |= 1 << lane
        place += 1
    return starting


@inlined
def _take_step(queue: Queue, runner: Runner, starting: int) -> None:
    pack = runner.pack
    call_kernel(queue.forward, address_of(runner.policy), 0, 1)
    clear_memory(runner.policy, starting)  # the pass ran before these lanes had an observation
    call_kernel(pack.step, pack.context, starting, 0)
    runner.steps += 1
    runner.env_steps += count_bits(runner.live) * pack.action_repeat
    ended = add_step(runner.live, runner.returns, pack.rewards, pack.terminated, pack.truncated)
    for lane in each_lane(ended):
        row = runner.policy.rows[lane]
        queue.returns[row] = runner.returns[lane]
        queue.lengths[row] = pack.lengths[lane]
        runner.env_steps -= -int(pack.lengths[lane]) % pack.action_repeat  # the last action may be cut short
        queue.successes[row] = pack.succeeded[lane]
        runner.succeeded += pack.succeeded[lane]
        runner.ended += 1
    runner.live = runner.live & ~ended | starting


@range_kernel
def play_kernel(address: int, first_runner: int, last_runner: int) -> None:
    """Play on, until these runners have nothing left or it is time to pause."""
    queue = pointer_at(_QUEUE, address)
    for index in range(first_runner, last_runner):
        runner = pointer_at(_RUNNER, queue.runners[index])
        pause_at = runner.steps + queue.quota
        while not atomic_load(queue.counters, STOPPING):
            starting = _fill(queue, runner)
            if not (runner.live or starting):
                break
            _take_step(queue, runner, starting)
            if runner.steps == pause_at:
                atomic_add(queue.counters, STOPPING, 1)
