"""Is motor current informative, do policies use it, and does it help? On `PegInsert-v0`."""
