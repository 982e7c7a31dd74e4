"""Small random models and states, with parameters that are often zero or at a limit.

A scene has two seeds. The first draws its structure, which decides the compiled program: shapes,
joint types, `condim`, flags and so on. The second draws the numbers and the state.
"""

import mujoco
import numpy as np

# `contype` and `conaffinity`. They leave out the pairs that only MJX's approximate colliders serve.
_COLLISION_BITS = {
    "plane": (0, 0b1111),
    "sphere": (0b0001, 0b0111),
    "capsule": (0b0001, 0b0011),
    "box": (0b0010, 0),
    "cylinder": (0b0100, 0),
    "ellipsoid": (0b1000, 0),
}
_SHAPES = ["sphere", "sphere", "capsule", "capsule", "box", "cylinder", "ellipsoid"]
_FLAGS = [
    "equality",
    "frictionloss",
    "limit",
    "spring",
    "damper",
    "gravity",
    "clampctrl",
    "warmstart",
    "actuation",
    "refsafe",
    "eulerdamp",
    "filterparent",
]


def element(tag, *children, **attributes):
    """An XML element. Attributes that are None are left out."""

    def text(value):
        return value if isinstance(value, str) else " ".join(map(str, np.ravel(value).tolist()))

    pairs = " ".join(f'{name}="{text(x)}"' for name, x in attributes.items() if x is not None)
    return f"<{tag} {pairs}>{''.join(children)}</{tag}>"


class Scene:
    """A model's XML and a state.

    Without a `seed`, no parameter is at an extreme, so that the model has every constraint row and
    every force that its structure allows.
    """

    def __init__(self, structure, seed=None):
        self._structure = np.random.default_rng(structure)
        self._numbers = np.random.default_rng([structure, 0 if seed is None else seed + 1])
        # Some scenes have few extremes and others many.
        self._extremes = 0 if seed is None else self._numbers.choice([0.05, 0.2, 0.5])
        self._scalar_joints, self._ball_joints, self._geoms = [], [], []
        self._integrator = ["Euler", "implicitfast", "Euler", "RK4"][structure % 4]
        self._cone = ["pyramidal", "elliptic", "elliptic"][structure % 3]
        self.xml = self._model()

    def state(self, mj_model):
        """Returns an `MjData` near `qpos0`, in which some joints are at rest or at a limit."""
        mj_data = mujoco.MjData(mj_model)
        displacement = [self.number(-0.03, 0.03, 0) for _ in range(mj_model.nv)]
        mujoco.mj_integratePos(mj_model, mj_data.qpos, np.array(displacement), 1)
        speed = self.number(0, 2, 0)
        # In motion, a connect or a weld is a finding.
        if ("<connect" in self.xml or "<weld" in self.xml) and self._numbers.random() < 0.7:
            speed = 0
        mj_data.qvel = [speed * self.number(-1, 1, 0) for _ in range(mj_model.nv)]
        mj_data.ctrl = [self.number(-1.5, 1.5, 0, -1, 1) for _ in range(mj_model.nu)]
        mj_data.act = [self.number(-1, 1, 0, -1, 1) for _ in range(mj_model.na)]
        mj_data.qfrc_applied = self.vector(-1, 1, mj_model.nv)
        mj_data.xfrc_applied[-1] = self.vector(-1, 1, 6)
        mj_data.eq_active = [self.number(1, 2, 0) > 0 for _ in range(mj_model.neq)]
        mj_data.qacc_warmstart = self.vector(-10, 10, mj_model.nv)
        return mj_data

    # The structure

    def pick(self, *options):
        return options[self._structure.integers(len(options))]

    def has(self, probability=0.5):
        return self._structure.random() < probability

    # The numbers

    def number(self, low, high, *extremes):
        if extremes and self._numbers.random() < self._extremes:
            return float(self._numbers.choice(extremes))
        return self._numbers.uniform(low, high)

    def vector(self, low, high, size=3):
        return self.number(1, 1, 0) * self._numbers.uniform(low, high, size)

    def tilt(self):
        """Euler angles that are arbitrary, small, or multiples of a right angle."""
        scale = self.number(1, 1, 0, 0.01)
        square = np.pi / 2 * self._numbers.integers(2, size=3)
        return square + scale * self._numbers.uniform(-3, 3, 3)

    def interval(self, reach):
        """A range around zero, which may end at zero."""
        return [-self.number(0, reach, 0), self.number(reach / 10, reach)]

    def solref(self):
        if self.number(1, 1, 0):
            return [self.number(0.005, 0.05, 1e-4), self.number(0.3, 2, 1)]
        return [-self.number(100, 3000, 0), -self.number(1, 100, 0)]

    def solimp(self):
        # The stiffness is divided by the square of the second, so a zero there would explode.
        ends = [self.number(0.3, 0.95, 0, 1), self.number(0.3, 0.95, 1)]
        width = self.number(0.001, 0.1, 0)
        return [*ends, width, self.number(0.1, 0.9, 0, 1), self.number(1, 4, 1, 2, 0.5)]

    def softness(self, suffix=""):
        return {f"solref{suffix}": self.solref(), f"solimp{suffix}": self.solimp()}

    def friction(self):
        return [self.number(0.1, 1.5, 0), self.number(0.002, 0.05, 0), self.number(0.002, 0.05, 0)]

    # The elements

    def _model(self):
        floor = self._geom("plane", size=[2, 2, 0.1], euler=self.vector(-0.4, 0.4))
        loose = [self._free_body(f"free{i}") for i in range(self.pick(1, 2))]
        tree = self._link("root", self._link("left"), self._link("right"))
        post = element("site", name="world", pos=[0.1, 0.2, 0.5])
        return element(
            "mujoco",
            element("compiler", angle="radian"),
            self._option(),
            element("worldbody", floor, post, *loose, tree),
            element("contact", self._pair()),
            element("tendon", *self._tendons()),
            element("equality", *self._equalities()),
            element("actuator", *(self._actuator() for _ in range(3))),
        )

    def _option(self):
        has_fluid = self._integrator != "implicitfast" and self.has(0.3)
        fluid = {"density": self.number(1, 100, 0), "viscosity": self.number(0.01, 0.5, 0)}
        return element(
            "option",
            element("flag", **{flag: "disable" for flag in _FLAGS if self.has(0.08)}),
            integrator=self._integrator,
            cone=self._cone,
            jacobian=self.pick("dense", "sparse"),
            fricmix=self.pick("max", "geometric", "min"),
            solmix=self.pick("average", "series"),
            timestep=self.number(0.001, 0.005),
            impratio=self.number(0.5, 10, 1),
            gravity=np.array([0, 0, -self.number(5, 15, 0)]) + self.vector(-1, 1),
            iterations=200,
            ls_iterations=100,
            tolerance=0,
            **({**fluid, "wind": self.vector(-2, 2)} if has_fluid else {}),
        )

    def _condim(self):
        """MJX has no `condim` of 1 with the elliptic cone."""
        return self.pick(3, 3, 4, 6) if self._cone == "elliptic" else self.pick(1, 1, 3, 3, 4, 6)

    def _geom(self, shape, **placement):
        contype, conaffinity = _COLLISION_BITS[shape]
        self._geoms.append(f"geom{len(self._geoms)}")
        return element(
            "geom",
            name=self._geoms[-1],
            type=shape,
            contype=contype,
            conaffinity=conaffinity,
            condim=self._condim(),
            priority=self.pick(0, 0, 1),
            margin=self.number(0, 0.02, 0),
            gap=self.number(0, 0.02, 0),
            friction=self.friction(),
            **self.softness(),
            **placement,
        )

    def _pair(self):
        if self.has():
            return ""
        slide, spin, roll = self.friction()
        return element(
            "pair",
            geom1=self._geoms[0],
            geom2=self._geoms[1],
            condim=self._condim(),
            margin=self.number(0, 0.03, 0),
            gap=self.number(0, 0.02, 0),
            friction=[slide, self.number(0.1, 1.5, 0), spin, roll, self.number(0.002, 0.05, 0)],
            solreffriction=self.number(1, 1, 0) * np.array(self.solref()),
            **self.softness(),
        )

    def _body(self, name, shape, *children, pos):
        size = self._numbers.uniform(0.04, 0.1, 3)
        return element(
            "body",
            self._geom(shape, size=size, density=self.number(300, 2000)),
            element("site", name=name, pos=self._numbers.uniform(-0.1, 0.1, 3), euler=self.tilt()),
            *children,
            name=name,
            pos=pos,
            euler=self.tilt(),
            gravcomp=self.number(0, 1.5, 0, 1) if self.has(0.3) else None,
        )

    def _near_the_floor(self):
        return [self.number(-0.15, 0.15), self.number(-0.15, 0.15), self.number(0.05, 0.13)]

    def _free_body(self, name):
        # C integrates the spin of other free bodies implicitly, which is a finding in every state.
        shape = "sphere" if self._integrator == "implicitfast" else self.pick(*_SHAPES)
        return self._body(name, shape, self._joint(name, "free"), pos=self._near_the_floor())

    def _link(self, name, *children):
        types = self.pick(["hinge"], ["slide"], ["hinge", "slide"], ["slide", "ball"])
        joints = [self._joint(f"{name}_{kind}", kind) for kind in types]
        pos = self._near_the_floor() if children else self._numbers.uniform(-0.12, 0.12, 3)
        return self._body(name, self.pick(*_SHAPES), *joints, *children, pos=pos)

    def _passive(self):
        """The attributes that joints and tendons share."""
        return {
            "stiffness": self.number(0, 50, 0),
            "damping": self.number(0, 1, 0, -0.01),
            "armature": self.number(0, 0.05, 0),
            "frictionloss": self.number(0.01, 1, 0) if self.has(0.4) else None,
            "margin": self.number(0, 0.002, 0),
            **self.softness("limit"),
            **self.softness("friction"),
        }

    def _force_limit(self):
        """Under implicitfast, a saturated actuator is a finding in every state."""
        return self.interval(3) if self._integrator != "implicitfast" and self.has(0.4) else None

    def _joint(self, name, kind):
        attributes = self._passive()
        if kind != "free":
            attributes["pos"] = self.vector(-0.05, 0.05)
        if kind == "ball":
            self._ball_joints.append(name)
            attributes["range"] = [0, self.number(0.005, 0.05)] if self.has(0.7) else None
        elif kind != "free":
            self._scalar_joints.append(name)
            attributes |= {
                "axis": self._numbers.normal(size=3) * self.number(1, 1, 0) + [0, 1, 0],
                "range": self.interval(0.05) if self.has() else None,
                "springref": self.number(-0.1, 0.1, 0),
                "actuatorfrcrange": self._force_limit(),
                "actuatorgravcomp": self.pick("false", "true"),
            }
        return element("joint", name=name, type=kind, **attributes)

    def _two_of(self, names):
        return [str(name) for name in self._structure.choice(names, 2, replace=False)]

    def _tendons(self):
        joints = self._two_of(self._scalar_joints)
        terms = [element("joint", joint=name, coef=self.number(-2, 2, 1)) for name in joints]
        limit = self._force_limit()
        yield element(
            "fixed",
            *terms,
            name="fixed",
            range=self.interval(0.05) if self.has() else None,
            springlength=self.number(1, 1, 0) * np.array(self.interval(0.03)),
            actuatorfrclimited="false" if limit is None else "true",
            actuatorfrcrange=limit,
            **self._passive(),
        )
        sites = self._two_of(["world", "free0", "root", "left", "right"])
        is_cable = self.has()
        yield element(
            "spatial",
            *(element("site", site=name) for name in sites),
            name="spatial",
            range=[self.number(0, 0.15, 0), self.number(0.2, 0.5)] if self.has() else None,
            springlength=[0 if is_cable else self.number(0.05, 0.1), self.number(0.1, 0.3)],
            **self._passive(),
        )

    def _equalities(self):
        def polynomial():
            return [self.number(-0.05, 0.05, 0), *(self.number(-1, 1, 0) for _ in range(4))]

        if self.has(0.4):
            first, second = self._two_of(self._scalar_joints)
            joints = {"joint1": first, "joint2": self.pick(second, None)}
            yield element("joint", **joints, polycoef=polynomial(), **self.softness())
        if self.has(0.3):
            tendons = {"tendon1": "spatial", "tendon2": self.pick("fixed", None)}
            yield element("tendon", **tendons, polycoef=polynomial(), **self.softness())
        if self.has(0.3):
            kind = self.pick("connect", "weld")
            first, second = self._two_of(["free0", "root", "left", "right"])
            ends = self.pick(
                {"body1": first, "body2": second, "anchor": self.vector(-0.1, 0.1)},
                {"site1": first, "site2": second},
            )
            scale = self.number(0.1, 2, 0, 1) if kind == "weld" else None
            yield element(kind, **ends, torquescale=scale, **self.softness())

    def _actuator(self):
        joint = self.pick(*self._scalar_joints, *self._ball_joints, "free0")
        site, refsite = self._two_of(["free0", "root", "left", "right"])
        target = self.pick(
            {"joint": joint},
            {"jointinparent": joint},
            {"tendon": "fixed"},
            {"tendon": "spatial"},
            {"site": site},
            {"site": site, "refsite": refsite},
        )
        dyntype = self.pick("none", "none", "integrator", "filter", "filterexact")
        has_ctrl_limit = self.has()
        saturates = has_ctrl_limit and self._integrator == "implicitfast"
        return element(
            "general",
            **target,
            gear=[self.number(-1, 1, 0, 1) for _ in range(6)],
            dyntype=dyntype,
            dynprm=self.number(0.002, 0.1),
            gaintype="fixed" if saturates else self.pick("fixed", "affine"),
            gainprm=[self.number(0, 5, 0), self.number(-1, 1, 0), self.number(-0.2, 0.2, 0)],
            biastype=self.pick("none", "affine", "affine"),
            biasprm=[self.number(-1, 1, 0), -self.number(0, 5, 0), -self.number(0, 1, 0)],
            ctrlrange=[-1, 1] if has_ctrl_limit else None,
            actrange=[-1, 1] if dyntype != "none" and self.has() else None,
            forcerange=self._force_limit(),
        )
