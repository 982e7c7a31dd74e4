"""A ROS package with a small arm, and pieces from which tests build other URDF files."""

from tests.mjcf.files import WEDGE

BALL = '<geometry><sphere radius=".4"/></geometry>'


def inertial(mass=1, inertia=0.01):
    return f"""<inertial><origin xyz=".1 .02 0"/><mass value="{mass}"/>
      <inertia ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"/>
      </inertial>"""


def mesh(tag, filename):
    return f'<{tag}><geometry><mesh filename="{filename}"/></geometry></{tag}>'


def joint(kind, parent, child, more=""):
    return f"""<joint name="to_{child}" type="{kind}">
      <parent link="{parent}"/><child link="{child}"/>
      <origin xyz=".1 0 .3" rpy=".1 .2 .3"/><axis xyz="0 1 0"/>
      <limit lower="-2" upper="2" effort="10" velocity="1"/>{more}</joint>"""


def robot(*parts, compiler=""):
    settings = f"<mujoco><compiler {compiler}/></mujoco>" if compiler else ""
    return f'<?xml version="1.0"?>\n<robot name="arm">{settings}{"".join(parts)}</robot>'


def pendulum(parts, compiler=""):
    links = f'<link name="base"/><link name="arm">{inertial()}{parts}</link>'
    return robot(links, joint("revolute", "base", "arm"), compiler=compiler)


_ARM = (
    '<material name="orange"><color rgba="1 .5 0 1"/></material>',
    f'<link name="base">{inertial(3)}<collision name="foot">{BALL}</collision></link>',
    f"""<link name="upper">{inertial(2)}
      <visual name="shell"><origin xyz="0 0 .1" rpy="0 .5 0"/><material name="orange"/>
        <geometry><mesh filename="package://arm_description/visual/link.obj"/></geometry></visual>
      {mesh("collision", "package://arm_description/collision/link.obj")}</link>""",
    f'<link name="palm">{inertial(0.5)}<visual name="shell">{BALL}</visual></link>',
    f'<link name="left">{inertial(0.1)}</link><link name="right">{inertial(0.1)}</link>',
    '<link name="tool0"/>',
    joint("revolute", "base", "upper"),
    joint("fixed", "upper", "palm"),
    joint("prismatic", "palm", "left"),
    joint("prismatic", "palm", "right", '<mimic joint="to_left" multiplier="-1" offset=".02"/>'),
    joint("fixed", "palm", "tool0"),
)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


def write_package(folder, compiler=""):
    """The two meshes have one file name. The visual one is twice as long."""
    files = {
        "package.xml": "<package><name>arm_description</name></package>",
        "urdf/arm.urdf": robot(*_ARM, compiler=compiler),
        "collision/link.obj": WEDGE,
        "visual/link.obj": WEDGE.replace(" .3", " .6").replace(" .", " 0."),
    }
    write(folder, files)
    return folder / "urdf/arm.urdf"
