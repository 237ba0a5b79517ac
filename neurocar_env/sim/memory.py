"""The records that compiled code works on. Python fills them in; see simulation.py."""

from neurocar_base.simd.structs import Bytes, Floats32, Floats64, Ints32, PerLane, Struct, Words

# Cars.outcome. UNUSED pads the last pack; a PENDING car starts a new episode in the next call.
UNUSED, PENDING, RUNNING, FINISHED, CRASHED, STALLED, TIMED_OUT, CUT_SHORT = map(float, range(-2, 6))

# Cars.contact, and info["contact"].
NOTHING, WALL, CAR, OBSTACLE = map(float, range(4))  # traffic counts as an obstacle

# Batch.job: what one call of the step kernel does.
OBSERVE = 0  # start the pending cars, and observe; no time passes
DRIVE = 1  # the batch engine: carry out a whole action
FOLLOW_SUBSTEP = 2  # take in a substep that pymunk has made
FOLLOW_STEP = 3  # the same, for the substep that closes a simulation step


class Chassis(Struct):
    """The dimensions and limits that all cars of a batch share."""

    half_length: float  # m
    half_width: float
    wheelbase: float
    half_box: float  # of an obstacle's side
    top_speed: float  # m/s
    full_drive_speed: float  # 0 where drag sets the top speed
    has_reverse_gear: int
    has_linear_tyres: int
    has_equal_axles: int  # the centre of gravity is midway and on the ground, so both have the same grip
    aim_seconds: float  # of rule-based opponents
    steering_a_step: float  # the share of full lock by which the wheels of the nominal car can turn


class Builds(Struct):
    """The properties that may differ between the cars of a pack: those in `car.VARIABLE`, and what follows."""

    grip: PerLane  # g
    mass: PerLane  # kg
    drive_force: PerLane  # N
    brake_force: PerLane
    max_steering: PerLane  # rad
    steering_rate: PerLane  # rad/s
    cg_to_front: PerLane  # m
    cg_height: PerLane
    inertia: PerLane  # kg m^2
    front_stiffness: PerLane  # axle loads per radian
    rear_stiffness: PerLane
    cg_to_rear: PerLane  # m
    front_load: PerLane  # N, at a steady speed
    rear_load: PerLane
    drag: PerLane  # N per (m/s)^2
    rolling_speed: PerLane  # m/s below which linear tyres do not slip
    # Quotients that every step needs.
    per_mass: PerLane
    per_inertia: PerLane
    mass_a_substep: PerLane
    inertia_a_substep: PerLane


class Cars(Struct):
    """A pack of sixteen cars, one a lane."""

    outcome: PerLane
    x: PerLane  # m
    y: PerLane
    heading: PerLane  # rad
    cos: PerLane  # of the heading
    sin: PerLane
    vx: PerLane  # m/s, in the ground's frame
    vy: PerLane
    yaw_rate: PerLane  # rad/s
    steering: PerLane  # rad
    contact: PerLane  # what the car has crashed into
    track: PerLane  # index into Batch.tracks
    track_x: PerLane  # m: that track's origin
    track_y: PerLane
    arc: PerLane  # m along the centre line, within the lap
    start_arc: PerLane  # `arc` less the race distance so far
    best: PerLane  # m: the farthest distance covered
    mark: PerLane  # m: `best` when it last counted as new progress
    mark_step: PerLane
    steps: PerLane
    step_limit: PerLane
    lap_length: PerLane  # m
    laps_done: PerLane
    lap_start_step: PerLane
    lap_time: PerLane  # s
    time_limit: PerLane  # s
    # The batch step does not touch the rest on an ordinary step, so it stays out of the cache.
    checkpoint_gap: PerLane  # m
    clock: PerLane  # s that the traffic has been moving
    passed: PerLane  # traffic left behind
    delay: PerLane  # simulation steps before an action arrives; -1 for an opponent
    last_steering: PerLane  # the controls that were given last
    last_pedal: PerLane
    expected_steering: PerLane  # where those given so far should have turned the wheels, over full lock
    mean_steering: PerLane  # its running mean
    force_x: PerLane  # N, for pymunk
    force_y: PerLane
    torque: PerLane  # N m


class Node(Struct):
    """A point of a centre line: eight doubles, which is one cache line."""

    x: float
    y: float
    cos: float
    sin: float
    curvature: float  # 1/m
    right: float  # m to the edge
    left: float
    arc: float  # m along the line


class Turning(Struct):
    """Radians that the centre line has turned up to a node."""

    net: float  # left less right, from the x axis: the line's heading
    total: float  # left plus right


class Road(Struct):
    """One track's tables."""

    nodes: Node  # a loop repeats its first at the end
    turning: Turning  # goes on past the lap's end, as far as the look-ahead sees
    last_node: int
    spacing: float  # m between nodes
    nodes_per_metre: float
    length: float
    closed: int
    reach: float  # m that a car can be ahead of its node, or behind it, after one step
    time_limit: float  # s
    step_limit: float
    checkpoint_gap: float  # m
    # Walls; see sensing/wall_index.py.
    origin_x: float
    origin_y: float
    wall_x: Floats32  # m from the origin
    wall_y: Floats32
    grid_x: float  # m: the grid's lowest corner
    grid_y: float
    cells_per_metre: float
    last_column: int  # of cells
    last_row: int
    tiles: Ints32
    cells: Ints32
    list_starts: Ints32  # into `runs`, by cell and sector
    runs: Ints32  # lists, each led by the index of its end
    # Traffic; see task/traffic.py.
    traffic_lane_ys: Floats64  # m: of their centres
    traffic_lane_count: int
    traffic_rows: int


class RoadLookup(Struct):
    """The fields of each car's `Road` that every step needs, side by side. They are copies; see lookup.py."""

    track: PerLane  # that they were copied for
    road: PerLane  # addresses
    nodes: PerLane
    nodes_per_metre: PerLane
    last_node: PerLane
    reach: PerLane
    grid_x: PerLane
    grid_y: PerLane
    cells_per_metre: PerLane
    last_column: PerLane
    last_row: PerLane


class Fan(Struct):
    """Five rays, in the car's frame."""

    cos: float  # of their middle
    sin: float
    facing: float  # 1 if they point ahead, -1 if behind
    rows: Ints32  # each ray's place among all
    slopes: Floats32  # y / x
    scales: Floats32  # |x| / distance


class Sweep(Struct):
    """All rays in counter-clockwise order, in blocks of sixteen; see sensing/sweep.py."""

    blocks: int
    cos: Floats32  # in the car's frame
    sin: Floats32
    rows: Ints32  # each ray's place among all
    first_block: Ints32  # for each bearing: the first block with a ray there or after it
    end_block: Ints32  # the first block with no ray there or before it


class GridPlace(Struct):
    """Where one car starts a race."""

    x: float
    y: float
    heading: float
    cos: float
    sin: float
    arc: float
    distance: float  # m along the race: negative behind the start line
    aside: float  # m left of the centre line
    slack: float  # m that it may be moved back


class Spot(Struct):
    """A place where a box may stand; see tracks/obstacles.py."""

    x: float
    y: float
    heading: float
    arc: float
    passing_offset: float  # m left of the centre line, where a car gets past it
    cos: float
    sin: float


class Guide(Struct):
    """What opponents go by at one node of a centre line: eight doubles, which is one cache line."""

    x: float  # of the smoothed centre line
    y: float
    speed: float  # m/s of a careful driver there
    racing_offset: float  # m to the left of it
    racing_speed: float  # m/s of a careful driver on the racing line
    room_right: float  # m beside a car on the centre line
    room_left: float
    unused: float


class Course(Struct):
    """The tables that races need for one track."""

    grids: GridPlace  # a place for each car of a world, pole first, for each start line
    grid_count: int
    guide: Guide  # node by node


class Racers(Struct):
    """The state that a pack of cars needs only in a race."""

    position: PerLane  # 1 leads its world
    head_start: PerLane  # m added to its distance for ranking, where the caller chose the poses
    last_distance: PerLane  # m along the race after its last step without a crash
    out_early: PerLane  # 1 if its episode ended while it had to wait for its world
    line: PerLane  # of an opponent: -1, 0 or 1, from right to left
    pace: PerLane  # of an opponent: the share of its grip that it uses


class Racing(Struct):
    """The tables and kernels of a batch whose cars share worlds; see racing/."""

    cars: int  # the learners in a world
    worlds: Ints32  # for each lane, a bit for each lane of its world
    neighbours: Ints32  # for each shift from -15 to 15, the lanes that have one of their own world there
    steered: int  # the lanes that the rule-based opponents drive
    ends_together: int  # a learner that is out waits, with no flag set, until its world has no other
    grip: float  # m/s^2 that every car has
    opponent_pace: float
    slipstream: float
    grid_variation: float
    courses: Course  # one for each track
    racers: Racers  # one for each pack
    ranks_each_step: int  # the reward needs positions within a repeated action too
    # The addresses of the kernels; see racing/stages.py.
    place_on_grid: int
    steer: int
    shelter: int
    collide: int
    rank: int
    sense: int


class Batch(Struct):
    """Everything that one call of the kernel needs. A single environment is a batch of one."""

    job: int
    autoreset: int  # an ended car starts again on its next step
    count: int  # opponents, and the lanes that whole worlds leave empty, included
    cars: Cars
    tracks: Road
    track_count: int
    lookup_table: Floats64
    lookups: RoadLookup  # one for each pack, or for all if there is one track
    seeds: Words
    episodes: Words  # how many each car has started since it was seeded
    salt: int  # keeps the splits' scenarios apart
    random_start: int
    keys: Words  # of each car's episode, from which all its draws follow
    chassis: Chassis
    builds: Builds  # one for each pack, or for all if they do not vary
    builds_vary: int
    car_ranges: Floats64  # the least and the greatest value of each field in `car.VARIABLE`
    step_seconds: float  # of a simulation step
    substep: float  # s
    substeps: int  # in a simulation step
    action_repeat: int  # simulation steps for each action
    # The action that pymunk is carrying out. A lane is a bit.
    substeps_left: int
    acting: int  # the lanes that were running when it began
    steps_before: Floats64  # of each lane, when it began
    hits: Floats64  # what each lane crashed into
    # The race.
    laps: float  # infinite for a race against the clock
    lasting_succeeds: int  # to reach the time limit is a success
    stall_steps: float
    max_steps: float
    reward_kind: int  # index into REWARDS
    crash_penalty: float
    stall_penalty: float
    sideways_limit: float  # m/s^2; 0 for each car's grip
    sideways_penalty: float
    world_size: int  # cars that can meet
    learner_lanes: int
    race: Racing  # only if world_size is above 1
    # Traffic.
    traffic: Floats32  # for each car, every slot's x at time 0 and then every slot's y
    traffic_slots: int
    traffic_speed: float
    row_gap: float  # m
    row_jitter: float  # of that gap
    # Obstacles.
    obstacle_count: int  # in an episode
    obstacles: Ints32  # for each car, its boxes as indices into `spots`
    spots: Spot  # station by station, and track by track
    first_stations: Ints32  # for each track, and then their number
    clear_behind: float  # m about the start line with no box
    clear_ahead: float
    place_obstacles: int  # the addresses of the kernels
    hit_obstacles: int
    # Sensors.
    ray_count: int
    fans: Fan
    fan_count: int
    ray_range: float
    sweep: Sweep  # for a lidar of very many rays
    sweeps: int
    finish_rays: int  # the kernel that sweeps, or that adds other cars and obstacles to the fans; 0 for neither
    sensors: Ints32  # indices into SENSORS
    sensor_rows: Ints32  # where each one's values begin in an observation
    sensor_count: int
    observation_size: int
    noise: Floats32  # each observed value's standard deviation
    has_noise: int
    lookahead_scale: float
    notes_commands: int
    normals: Floats32  # see sensing/noise.py
    observation_bounds: Floats32  # the least and the greatest of each value
    last_observations: Floats32  # of parked cars
    # In and out.
    action_kind: int
    controls: Floats32  # steering and throttle, car by car
    speed_lanes: int  # whose second control is a target speed, as a share of the top speed
    least_delay: int  # simulation steps
    most_delay: int
    steering_delay: int  # substeps more for the steering
    history_length: int
    history: Floats32  # for each pack, a ring with the controls of that many steps
    history_places: Ints32  # for each pack, where its ring has the oldest
    observations: Floats32
    observes_in_rows: int  # for a lone pack: a row a value, not a row a car, and nothing kept for parked cars
    reports_steps: int
    numbers: Floats64  # rows of `count`, named in results.py
    flags: Bytes  # likewise


BATCH_POINTER = Batch.pointer
