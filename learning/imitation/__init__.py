"""ACT and Diffusion Policy, which learn chunks of joint targets from demonstrations."""
