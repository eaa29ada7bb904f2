"""Stream the light, the IMU and the positioner on one clock while the receiver moves."""
