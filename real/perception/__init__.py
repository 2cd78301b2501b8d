"""From a camera's colour and depth to what the policies saw in simulation."""
