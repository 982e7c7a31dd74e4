"""Motor models on plain arrays: gearing, PD and PID servos, DC motors and command delay."""
