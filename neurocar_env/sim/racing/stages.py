"""What a race adds to the stages of a step. Each function does nothing for cars that drive alone.

The work is done by separate kernels, called by address, so that solo environments never compile them.
"""

from neurocar_base.simd.kernels import call_kernel, inlined
from neurocar_base.simd.lanes import ALL_LANES, WIDTH, load, where
from neurocar_base.simd.structs import address_of, on_stack
from neurocar_env.sim.car.chassis import builds_of
from neurocar_env.sim.car.dynamics import Forces, speed_of
from neurocar_env.sim.memory import NOTHING, Batch
from neurocar_env.sim.racing.worlds import lanes_of_worlds


@inlined
def in_live_worlds(batch: Batch, running: int) -> int:
    """Return the lanes whose world still has a learner among `running`. A car that drives alone is its own world."""
    return lanes_of_worlds(batch, running & batch.learner_lanes) if batch.world_size > 1 else running


@inlined
def held_back(batch: Batch, running: int) -> int:
    """Return the lanes that must not report an ending yet, because their world goes on."""
    return in_live_worlds(batch, running) if batch.world_size > 1 and batch.race.ends_together else 0


@inlined
def steer_opponents(batch: Batch, pack: int, moving: int) -> None:
    """Set the controls of the opponents among the `moving` lanes."""
    if batch.world_size > 1 and moving & batch.race.steered:
        call_kernel(batch.race.steer, address_of(batch), pack, moving & batch.race.steered)


@inlined
def place_on_grid(batch: Batch, pack: int, starting: int) -> None:
    """Move the cars that have just begun an episode to their places on the grid."""
    if batch.world_size > 1:
        call_kernel(batch.race.place_on_grid, address_of(batch), pack, starting)


@inlined
def collide(batch: Batch, pack: int, moving: int) -> None:
    """Mark as crashed the cars that touch each other."""
    if batch.world_size > 1:
        call_kernel(batch.race.collide, address_of(batch), pack, moving)


@inlined
def add_slipstream(batch: Batch, pack: int, forces: Forces) -> Forces:
    """Return the forces, with the drag that a slipstream saves given back. It never takes a car past top speed."""
    if not (batch.world_size > 1 and batch.race.slipstream):
        return forces
    cars, shares, speed = batch.cars[pack], on_stack(0.0, WIDTH), speed_of(batch.cars[pack])
    call_kernel(batch.race.shelter, address_of(batch), pack, address_of(shares))
    saved = where(speed < batch.chassis.top_speed, load(shares, 0) * builds_of(batch, pack * WIDTH).drag * speed, 0.0)
    return forces[0] + saved * cars.vx, forces[1] + saved * cars.vy, forces[2]


@inlined
def rank_where_ended(batch: Batch, pack: int, ended: int) -> None:
    """Note how far each car is after a step. Rank each world where one has ended, as its reward may depend on that."""
    if batch.world_size > 1:
        cars, racers = batch.cars[pack], batch.race.racers[pack]
        racers.last_distance = where(cars.contact == NOTHING, cars.arc - cars.start_arc, racers.last_distance)
        if ended:
            call_kernel(batch.race.rank, address_of(batch), pack, lanes_of_worlds(batch, ended))


@inlined
def rank_within_action(batch: Batch, pack: int) -> None:
    """Update the positions between two steps of a repeated action, if the reward reads them on every step."""
    if batch.world_size > 1 and batch.race.ranks_each_step:
        call_kernel(batch.race.rank, address_of(batch), pack, ALL_LANES)


@inlined
def rank(batch: Batch, pack: int) -> None:
    """Update all positions."""
    if batch.world_size > 1:
        call_kernel(batch.race.rank, address_of(batch), pack, ALL_LANES)
