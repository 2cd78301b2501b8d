"""`PegInsert-v0` in MuJoCo: the arm, the fixture, the servos, the cameras and the expert."""
