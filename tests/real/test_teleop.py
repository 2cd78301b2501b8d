import json
import os
import select
import shutil
import sys
import termios
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from small_worlds import PegStart

from assets.errors import InputError
from learning.imitation.config import ActConfig
from learning.imitation.training import train_imitation
from learning.trials.protocol import TrialProtocol
from real.cell_file import EXAMPLES, load_cell
from real.deploy import DeployConfig, deploy
from real.emulators.launch import emulate
from real.station import Station
from real.teleop import TeleopConfig, teleop
from real.teleoperation import recording
from real.teleoperation.demonstrator import Demonstrator
from real.teleoperation.leaders import choose_leaders
from sim.task.peg_task import HOME
from sim.task.store import EpisodeStore

for library in ("cv2", "rustypot", "mujoco"):
    pytest.importorskip(library)

BEGIN = "yes\nyes\n"


@pytest.fixture(scope="module")
def emulation():
    with emulate(load_cell("peg"), PegStart) as emulation:
        yield emulation


@pytest.fixture
def typed(monkeypatch):
    """Types all of a sitting's keys ahead."""
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", 0) as keyboard:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield lambda text: keyboard.write(text.encode())


@pytest.fixture
def config(emulation, tmp_path, monkeypatch):
    """Of a person at a cell, whose wires lead to the emulators."""

    @contextmanager
    def open_cell(cell, emulated, extra, **_):
        with Station(emulation.cell, emulation.clock, emulation.calibration, extra) as station:
            yield station, None

    monkeypatch.setattr(recording, "open_cell", open_cell)
    emulation.world.set("leader", "position", HOME)
    cell = shutil.copy(EXAMPLES / "peg.toml", tmp_path)
    return TeleopConfig(cell=cell, episodes=3, picture_scale=1, out=tmp_path / "run")


def rows(config):
    return list(EpisodeStore.find(config.out).rows())


def test_keys_keep_redo_and_stop_and_the_same_command_goes_on(config, typed):
    typed(f"{BEGIN}r{BEGIN}xK{BEGIN}s")
    teleop(config)
    assert [(row["episode"], row["success"]) for row in rows(config)] == [(0, True)]
    typed(f"{BEGIN}f4\n{BEGIN}k")
    teleop(config)
    assert [row["failure"] for row in rows(config)] == ["", "insertion", ""]
    summary = json.loads((config.out / "summary.json").read_text())
    assert (summary["episodes"], summary["dropped"]) == (3, 2)


def test_the_follower_waits_for_the_leader_and_ramps_in(config, typed, emulation, capsys):
    near, seen = HOME + np.array([0.2, 0, 0, 0, 0, 0.2]), []

    def bring_back():
        seen.append(emulation.world.sense("arm", "position"))
        if len(seen) == 2:
            emulation.world.set("leader", "position", near)

    emulation.world.set("leader", "position", np.append(HOME[:5], 1.7))
    job = emulation.clock.every(0.8, bring_back)
    typed(f"{BEGIN}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Demonstrator, "decide", lambda self: setattr(self, "verdict", "keep"))
        teleop(replace(config, episodes=1, time_limit=1.2))
    job.cancel()
    assert "Bring the leader to the follower: gripper -1.50" in capsys.readouterr().out
    assert np.array(seen[:2]) == pytest.approx(np.array([HOME, HOME]), abs=0.003)
    (row,) = rows(config)
    assert abs(np.diff(row["state"].values, axis=0)).max() < 0.01
    assert row["state"].values[-1] == pytest.approx(near, abs=0.003)


def test_a_fault_drops_the_episode_and_waits_for_a_reset(config, typed, emulation, monkeypatch):
    alarms = iter([32, 0])

    def press_nothing_and_overload(self):
        emulation.device("leader").raise_alarm(3, next(alarms))
        emulation.clock.sleep(0.05)
        emulation.device("leader").raise_alarm(3, 0)
        self.verdict = "keep"
        return True

    monkeypatch.setattr(Demonstrator, "calls_it_over", press_nothing_and_overload)
    typed(f"{BEGIN}reset\n{BEGIN}")
    teleop(replace(config, episodes=1))
    assert [row["fault"] for row in rows(config)] == [False]
    assert json.loads((config.out / "summary.json").read_text())["dropped"] == 1


def test_a_key_needs_no_enter_and_the_terminal_is_put_back(monkeypatch):
    keyboard, terminal = os.openpty()
    with os.fdopen(terminal) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        before, person = termios.tcgetattr(stdin), Demonstrator()
        person.begin()
        os.write(keyboard, b"k")  # While the leader is still being brought to the follower.
        select.select([stdin], [], [], 5)
        person.forget_keys()
        assert not person.calls_it_over()
        os.write(keyboard, b"rrr")
        select.select([stdin], [], [], 5)
        assert person.calls_it_over() and person.decide() == "redo"
        assert termios.tcgetattr(stdin) == before
        assert not select.select([stdin], [], [], 0)[0], "A repeat would hold up the next question."
    os.close(keyboard)


def test_every_follower_needs_one_leader_of_its_kind():
    with pytest.raises(InputError, match="left needs one leader"):
        choose_leaders(load_cell("table_control"))
    cell = load_cell("air")
    wrong = cell.devices["leader"].model_copy(update={"follows": "shirt_gripper"})
    with pytest.raises(InputError, match="must be a ur5e"):
        choose_leaders(replace(cell, devices={**cell.devices, "leader": wrong}))


def test_a_leader_drives_the_simulated_cell(tmp_path, typed):
    typed("yes\nk")
    config = TeleopConfig(emulate=True, simulate=True, episodes=1, picture_scale=2, out=tmp_path)
    teleop(config)
    (row,) = rows(config)
    assert not row["success"] and row["wrist"].values.shape == (1, 96, 128, 3)
    assert (tmp_path / "live.png").exists()


def test_emulated_teleoperation_gives_a_dataset_that_trains_and_deploys(tmp_path):
    config = TeleopConfig(emulate=True, episodes=1, time_limit=3, threads=1, out=tmp_path / "demos")
    teleop(config)
    (row,) = rows(config)
    assert row["phase"].values.max() > 0, "The expert's hand has brought the gripper to the peg."
    assert row["current"].values.any() and row["wrist"].values.std() > 10
    brief = {"failures": True, "steps": 3, "batch": 4}
    train_imitation(ActConfig(dataset=config.out, channel="current", out=tmp_path / "act", **brief))
    summary = deploy(
        DeployConfig(
            cell="peg",
            emulate=True,
            policy=(str(tmp_path / "act"),),
            episodes=1,
            protocol=TrialProtocol(timeout=1.0),
            out=tmp_path / "deployed",
        )
    )
    assert (summary["episodes"], summary["faults"]) == (1, 0)
