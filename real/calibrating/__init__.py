"""The steps of `real.calibrate`. A person moves things, and none of them moves an arm."""
