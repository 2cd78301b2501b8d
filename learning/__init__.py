"""Networks, their training, and the evaluation of policies."""
