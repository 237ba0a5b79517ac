"""The kernel that plays whole episodes: policy and step in turn, with no Python and no barrier between steps.

Each thread has a pack of its own. When a lane's episode ends, it takes the next from a queue that all share.
"""

from neurocar_base.simd.atomics import atomic_add, atomic_load
from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import call_kernel, inlined, range_kernel
from neurocar_base.simd.lanes import count_bits
from neurocar_base.simd.pack import Pack
from neurocar_base.simd.structs import Addresses, Floats64, Struct, Words, address_of, pointer_at
from trainers.evaluation.tally import add_step
from trainers.policies.kernel import Pass, forget, seat

# Queue.counters, a cache line apart: every thread reads the second at every step.
TAKEN, STOPPING, COUNTERS = 0, 16, 32


class Player(Struct):
    """One thread's episodes."""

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

    players: Addresses
    forward: int  # the policy's kernel
    lanes: int  # a bit for each lane that players use
    quota: int  # all pause when one has taken this many steps
    counters: Addresses
    rows: Addresses  # of the task, in the order of play
    count: int
    seeds: Words
    # A row for each of the task's.
    returns: Floats64
    lengths: Floats64
    successes: Floats64


_PLAYER, _QUEUE = Player.pointer, Queue.pointer


@inlined
def _fill(queue: Queue, player: Player) -> int:
    """Give free lanes the next episodes, and return those lanes."""
    free = queue.lanes & ~player.live
    if not free or atomic_load(queue.counters, TAKEN) >= queue.count:
        return 0
    place = atomic_add(queue.counters, TAKEN, count_bits(free))
    starting = 0
    for lane in each_lane(free):
        if place < queue.count:
            row = queue.rows[place]
            seat(player.policy, lane, row)
            player.pack.seeds[lane] = queue.seeds[row]
            player.returns[lane] = 0.0
            starting |= 1 << lane
        place += 1
    return starting


@inlined
def _take_step(queue: Queue, player: Player, starting: int) -> None:
    pack = player.pack
    call_kernel(queue.forward, address_of(player.policy), 0, 1)
    forget(player.policy, starting)  # that pass saw no observation of theirs
    call_kernel(pack.step, pack.context, starting, 0)
    player.steps += 1
    player.env_steps += count_bits(player.live) * pack.action_repeat
    ended = add_step(player.live, player.returns, pack.rewards, pack.terminated, pack.truncated)
    for lane in each_lane(ended):
        row = player.policy.rows[lane]
        queue.returns[row] = player.returns[lane]
        queue.lengths[row] = pack.lengths[lane]
        player.env_steps -= -int(pack.lengths[lane]) % pack.action_repeat
        queue.successes[row] = pack.succeeded[lane]
        player.succeeded += pack.succeeded[lane]
        player.ended += 1
    player.live = player.live & ~ended | starting


@range_kernel
def play_kernel(address: int, first_player: int, last_player: int) -> None:
    """Play on, until these players have nothing left or it is time to pause."""
    queue = pointer_at(_QUEUE, address)
    for index in range(first_player, last_player):
        player = pointer_at(_PLAYER, queue.players[index])
        pause_at = player.steps + queue.quota
        while not atomic_load(queue.counters, STOPPING):
            starting = _fill(queue, player)
            if not (player.live or starting):
                break
            _take_step(queue, player, starting)
            if player.steps == pause_at:
                atomic_add(queue.counters, STOPPING, 1)
