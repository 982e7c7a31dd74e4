"""Forward kinematics, frames, Jacobians and configurations."""
