"""Builds a MuJoCo model in Pinocchio."""

import numpy as np
import pinocchio as pin

FREE, BALL, SLIDE = range(3)


def se3(pos, quat=(1.0, 0, 0, 0)):
    return pin.SE3(pin.Quaternion(*quat).matrix(), np.array(pos))


def to_pinocchio(m, d):
    """The same tree, `qpos` in Pinocchio's order, and each body's joint and pose in that."""
    model = pin.Model()
    q = []
    bodies = {0: (0, pin.SE3.Identity())}
    for body in range(1, m.nbody):
        parent, pose = bodies[m.body_parentid[body]]
        pose = pose * se3(m.body_pos[body], m.body_quat[body])
        if m.body_mocapid[body] >= 0:
            pose = se3(d.xpos[body], d.xquat[body])
        for joint in range(m.body_jntadr[body], m.body_jntadr[body] + m.body_jntnum[body]):
            kind = m.jnt_type[joint]
            axis = m.jnt_axis[joint]
            qpos = d.joint(joint).qpos
            if kind == FREE:
                added = pin.JointModelFreeFlyer()
                pose = pin.SE3.Identity()
                q += [*qpos[:3], *np.roll(qpos[3:], -1)]
            elif kind == BALL:
                added = pin.JointModelSpherical()
                q += [*np.roll(qpos, -1)]
            else:
                make = (
                    pin.JointModelPrismaticUnaligned
                    if kind == SLIDE
                    else pin.JointModelRevoluteUnaligned
                )
                added = make(*axis)
                q += [qpos[0] - m.qpos0[m.jnt_qposadr[joint]]]
            parent = model.addJoint(parent, added, pose * se3(m.jnt_pos[joint]), f"j{joint}")
            pose = se3(-m.jnt_pos[joint])
        bodies[body] = parent, pose
        principal = pin.Inertia(m.body_mass[body], np.zeros(3), np.diag(m.body_inertia[body]))
        model.appendBodyToJoint(
            parent, principal, pose * se3(m.body_ipos[body], m.body_iquat[body])
        )
    return model, np.array(q), bodies
