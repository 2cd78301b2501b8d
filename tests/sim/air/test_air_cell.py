import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from assets.errors import InputError
from sim.air.progress import FIRST, LIFT, RELEASE, SECOND
from sim.air.scene import AirScene
from sim.task.air_station import GRIP, hanger_poses, joints_for
from sim.task.air_task import ENV_ID, FAILURES, HOME, OPEN, PAPER_IMAGES, UNCOVERED
from sim.task.playing import Start, play

SCENE = AirScene(patience=0.0)


@pytest.fixture(scope="module")
def cell():
    return SCENE.make_cell(8, "auto", None)


def played(cell, policy, starts, **keywords):
    return sorted(play(cell, policy, starts, **keywords), key=lambda row: row["episode"])


def towards(state, offset, tilt, stride=0.06):
    """An action that takes the hanger's origin to `offset` from the grip."""
    turns = joints_for(hanger_poses(GRIP[None] + offset, np.radians(tilt)))[0] - state[:6]
    return np.append(state[:6] + turns * min(1.0, stride / abs(turns).max()), 0.0)


def still(state):
    return state


def letting_go(state):
    return np.append(state[:6], OPEN)


class Saboteur:
    """In each env, the expert until a phase begins, and then a law of the state."""

    period = 1

    def __init__(self, plans):
        self.plans, self.expert, self.begun = plans, SCENE.make_expert(demonstrating=False), set()

    def reset(self, cell, envs, seeds):
        self.expert.reset(cell, envs, seeds)

    def act(self, cell, envs):
        actions = self.expert.act(cell, envs)
        for row, (env, now) in enumerate(zip(envs, cell.labels(envs)["phase"], strict=True)):
            phase, law = self.plans[env]
            if now == phase or env in self.begun:
                self.begun.add(env)
                actions[row] = law(cell.states[env])
        return actions


def test_all_eight_failure_modes_occur(cell):
    plans = [
        (FIRST, lambda state: towards(state, (0.0, 0.0, 0.15), 110)),
        (FIRST, letting_go),
        (FIRST, still),
        (LIFT, lambda state: towards(state, (-0.2, 0.0, -0.5), 90)),
        (LIFT, still),
        (SECOND, still),
        (RELEASE, lambda state: towards(state, (0.02, 0.0, 0.0), 0)),
        (
            LIFT,
            lambda state: np.append(towards(state, (-0.19, 0.0, -0.19), 97)[:6], state[6] + 0.003),
        ),
    ]
    rows = played(cell, Saboteur(plans), [Start(at, seed=1) for at in range(8)])
    assert [row["failure"] for row in rows] == list(FAILURES)
    assert not any(row["success"] for row in rows)
    assert [at for at, row in enumerate(rows) if row["fault"]] == [0, 6]


def test_the_expert_demonstrates_every_type_and_the_sensors_follow(cell):
    starts = [Start(at, at, {"type": kind}) for at, kind in enumerate(("I", "II", "III", "IV"))]
    rows = played(cell, SCENE.make_expert(demonstrating=True), starts, record=True)
    assert all(row["success"] for row in rows)
    at_home = [np.allclose(row["state"].values[0, :6], HOME) for row in rows]
    assert at_home == [True, False, False, True]
    assert [row["phase"].values[-1] for row in rows] == [RELEASE, RELEASE, FIRST, FIRST]
    infrared = rows[0]["infrared"].values
    assert infrared[0] == pytest.approx(UNCOVERED, abs=6)
    assert (infrared[-1, [0, 3]] < UNCOVERED[[0, 3]] - 80).all()
    falls = (infrared < UNCOVERED - 30).argmax(axis=0)
    assert falls[3] < falls[0]


def test_a_sleeve_draped_over_a_sensor_fools_it(cell):
    envs = np.arange(1)
    cell.reset(envs, np.array([1]), [{}])
    readings = []
    for offset in ((-0.08, -0.15, -0.35), (-0.08, 0.0, -0.35), (-0.08, 0.0, -0.15)):
        for _ in range(22):
            cell.command(envs, towards(cell.states[0], offset, 0, stride=0.15)[None])
            readings.append(cell.read(envs, ["infrared"])["infrared"][0, 0])
            assert not cell.inside[0].any()
    assert min(readings) < UNCOVERED[0] - 80


def test_an_episode_depends_on_its_seed_alone(cell):
    def start(envs, seeds):
        cell.reset(np.array(envs), np.array(seeds), [{"type": "II"}] * len(envs))
        return cell.read(np.array(envs[-1:]), list(cell.task.observation_space))

    assert data_equivalence(start([0], [5]), start([0, 3], [6, 5]), exact=True)
    assert abs(cell.collars[0] - cell.collars[3]).max() > 0.01


def test_a_finger_covers_the_named_sensor_until_the_next_reset():
    env = gym.make(f"sim:{ENV_ID}")
    drop = UNCOVERED - env.reset(seed=0, options={"covered": ["first_outer"]})[0]["infrared"]
    assert (drop > 100).tolist() == [False, False, False, True]
    assert env.reset(seed=0)[0]["infrared"] == pytest.approx(UNCOVERED, abs=6)
    for options in ({"type": "V"}, {"covered": ["thumb"]}, {"colour": 1}):
        with pytest.raises(InputError, match="Choose from"):
            env.reset(options=options)


def test_the_papers_pictures_and_no_sensors():
    env = gym.make(f"sim:{ENV_ID}", image_size=PAPER_IMAGES, infrared=False, variety="many")
    observation, _ = env.reset(seed=0)
    assert observation.keys() == {"state", "wrist", "scene"}
    assert observation["wrist"].shape == (720, 500, 3)
    assert env.step(observation["state"])[0] in env.observation_space


@pytest.mark.parametrize(
    "setting", [{"type": "1"}, {"image_size": (0, 48)}, {"patience": -1.0}, {"variety": "few"}]
)
def test_bad_settings_are_refused(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        AirScene(**setting)


@pytest.mark.parametrize(
    ("size", "mix"), [(50, (0, 50, 0)), (100, (20, 80, 0)), (180, (50, 120, 10))]
)
def test_demonstrations_have_the_papers_mix(size, mix):
    types = [start.options["type"] for start in SCENE.starts(0, size, testing=False)]
    assert tuple(map(types.count, ("I", "II", "III"))) == mix
    assert not any(start.options for start in SCENE.starts(0, size, testing=True))
