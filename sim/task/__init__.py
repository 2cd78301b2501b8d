"""What simulation and hardware share: workcells, cameras, primitives, envs and episodes."""
