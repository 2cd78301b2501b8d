"""The cloth simulator and its Gymnasium environments."""
