"""SMAX as an environment for one policy: the living allies choose in turn, and then the world moves."""

from functools import cache, partial

import gymnasium
import jax
import numpy as np
from jax import numpy as jnp
from jax.flatten_util import ravel_pytree
from jaxmarl.environments.smax import HeuristicEnemySMAX, map_name_to_scenario

ACTIONS = ["advance", "retreat", "hold", "attack_nearest", "attack_weakest"]
FLAGS = ["melee", "nearest_alive", "nearest_in_range", "weakest_alive", "weakest_in_range"]
COUNTS = ["allies", "enemies", "advantage", "enemies_in_range", "attackers"]
NUMBERS = [
    "health",
    "cooldown",
    "nearest_distance",
    "nearest_health",
    "weakest_distance",
    "weakest_health",
    "wall_distance",
]
STOP, ATTACK, UNSEEN = 4, 5, 12.0
COMPASS = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])


def view(world, state, ally):
    """The ally's features, and SMAX's action for each of ours. It knows how many units live, and sees those in sight.

    The weakest enemy is the weakest in range, or else in sight. With none in sight, it advances to the east.
    SMAX makes a shot at a dead or distant enemy unavailable, so the ally then stands still.
    """
    foes, own = slice(world.num_allies, None), state.unit_types[ally]
    place, alive, health = state.unit_positions[ally], state.unit_alive[foes], state.unit_health[foes]
    ways = state.unit_positions[foes] - place
    distances = jnp.linalg.norm(ways, axis=1)
    seen = alive & (distances < world.unit_type_sight_ranges[own])
    near = distances < world.unit_type_attack_ranges[own]
    nearest = jnp.argmin(jnp.where(seen, distances, jnp.inf))
    weakest = jnp.argmin(jnp.where(seen, health + 1000 * ~near, jnp.inf))
    allies, reach = state.unit_alive[: world.num_allies].sum(), world.unit_type_attack_ranges[state.unit_types[foes]]
    features = [world.unit_type_attack_ranges[own] < 3]
    features += [flag[enemy] for enemy in (nearest, weakest) for flag in (alive, near)]
    features += [allies, alive.sum(), allies - alive.sum(), (seen & near).sum(), (seen & (distances < reach)).sum()]
    features += [state.unit_health[ally], jnp.maximum(state.unit_weapon_cooldowns[ally], 0)]
    for enemy in (nearest, weakest):
        features += [jnp.where(seen[enemy], distances[enemy], UNSEEN), health[enemy] * seen[enemy]]
    features += [jnp.minimum(place, world.map_width - place).min()]
    towards = COMPASS @ jnp.where(seen.any(), ways[nearest], jnp.array([0.75, 0.5]) * world.map_width - place)
    shots = [jnp.where(alive[enemy] & near[enemy], ATTACK + enemy, STOP) for enemy in (nearest, weakest)]
    moves = [towards.argmax(), towards.argmin(), STOP, *shots]
    return jnp.array([*features, *moves, state.unit_alive[ally]], float)


@cache
def engine(scenario):
    """Compiled functions on the state as one array, which is much quicker to pass than its parts."""
    world = HeuristicEnemySMAX(scenario=map_name_to_scenario(scenario))
    _, unpack = ravel_pytree(world.reset(jax.random.key(0))[1])

    def shown(state, *more):
        views = jax.vmap(partial(view, world, state.state))(jnp.arange(world.num_allies))
        return ravel_pytree(state)[0], jnp.c_[views, jnp.tile(jnp.array(more, float), (len(views), 1))]

    def step(packed, numbers):
        actions = dict(zip(world.agents, numbers[1:], strict=True))
        _, state, rewards, done, _ = world.step_env(jax.random.key(numbers[0]), unpack(packed), actions)
        return shown(state, rewards["ally_0"], done["__all__"])

    return jax.jit(lambda seed: shown(world.reset(jax.random.key(seed))[1], 0, 0)), jax.jit(step)


class Battle(gymnasium.Env):
    """The return is the share of the enemies' health that was taken, and 1 more for a win."""

    action_names, action_space = ACTIONS, gymnasium.spaces.Discrete(len(ACTIONS))
    observation_space = gymnasium.spaces.Dict(
        [(name, gymnasium.spaces.Discrete(2)) for name in FLAGS]
        + [(name, gymnasium.spaces.Discrete(21, start=-10)) for name in COUNTS]
        + [(name, gymnasium.spaces.Box(0, 1000, ())) for name in NUMBERS]
    )

    def __init__(self, scenario):
        self.start, self.advance = engine(scenario)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.begin(*self.start(self.np_random.integers(2**31, dtype=np.int32)))
        return self.observation(), {}

    def step(self, action):
        ally, reward, over = self.waiting.pop(0), 0.0, False
        self.numbers[1 + ally] = self.views[ally, len(self.observation_space) + action]
        if not self.waiting:
            self.begin(*self.advance(self.state, self.numbers))
            reward, over = self.views[0, -2:].tolist()
        return self.observation(), reward, bool(over), False, {}

    def begin(self, state, views):
        self.state, self.views = state, np.asarray(views)
        self.waiting = np.flatnonzero(self.views[:, -3]).tolist() or [0]
        self.numbers = np.array([self.np_random.integers(2**31), *[STOP] * len(self.views)], np.int32)

    def observation(self):
        return dict(zip(self.observation_space, self.views[self.waiting[0]].tolist(), strict=False))
