import re
from pathlib import Path

import pytest

pytest.importorskip("stable_baselines3")


def test_the_readmes_ten_lines_train_an_unmodified_sac():
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    (example,) = (block for block in blocks if "stable_baselines3" in block)
    assert len(example.splitlines()) <= 10
    names = {}
    exec(example, names)
    model, env = names["model"], names["env"]
    assert model.logger.name_to_value["train/n_updates"] > 0
    assert names["action"] in env.action_space
    # Pictures of 0 to 255 would be scaled down, which must not happen to masks of 0 and 1.
    seen, _ = model.policy.obs_to_tensor(env.reset(seed=0)[0])
    features = model.actor.extract_features(seen, model.actor.features_extractor)
    assert (features == 1).sum() >= seen["masks"].sum() > 0
