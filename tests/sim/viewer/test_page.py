import json
import re
import subprocess
import sys

import numpy as np
import pytest

from tests.sim.viewer.browser import CHROMIUM, open_browser

SLIDER = "document.querySelector('.mantine-Slider-track')"
NEXT = "[...document.querySelectorAll('button')].find((each) => each.innerText == 'Next')"
SCENE = np.s_[:, :600]


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed.")
def test_clicked_points_run_a_primitive_which_the_slider_then_replays(tmp_path):
    flags = (
        "--policy=click",
        "--edge-length=0.04",
        "--port=0",
        "--threads=1",
        "--start-cache=None",
    )
    command = [sys.executable, "-m", "sim.view", *flags, "--out", tmp_path / "run"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as viewer:
        try:
            (url,) = re.findall(r"http://127\.0\.0\.1:\d+", viewer.stdout.readline())
            with open_browser(url, tmp_path / "profile") as browser:
                browser.wait_for("click the press point")
                start = browser.screenshot(tmp_path / "start.png")
                assert (np.ptp(start[SCENE], axis=2) > 50).mean() > 0.1, "No shirt is drawn."
                browser.click(550, 100)  # So far from the collar that the tip cannot go in.
                browser.wait_for("click the lift point")
                browser.screenshot(tmp_path / "second.png")
                browser.click(550, 100)
                assert "Episode 0: s1 no" in viewer.stdout.readline()

                browser.wait_for("s1 no")
                browser.click_on(SLIDER, across=0.6)
                browser.wait_for("press and lift")
                later = browser.screenshot(tmp_path / "later.png")
                assert (abs(later - start)[SCENE].max(axis=2) > 30).mean() > 0.01
                assert "coverage" in browser.run("document.body.innerText")
                browser.click_on(SLIDER, across=0.0)
                browser.wait_for("click the press point")
                browser.click_on(NEXT)
                browser.wait_for("Episode 1 of your clicks")
        finally:
            viewer.terminate()
    assert json.loads((tmp_path / "run/summary.json").read_text())["episodes"] == 1
