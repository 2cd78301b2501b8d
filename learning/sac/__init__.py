"""The SAC baseline: Stable-Baselines3's, with a critic that sees the action as an image."""
