"""`load_urdf`: the loading that every model tool uses, for Python users."""

import mujoco

from mjxutils._src.user_warnings import warn
from mjxutils.mjcf.sources import PackageDirs, PathLike, existing_file, read_spec, read_urdf_text
from mjxutils.mjcf.urdf.packages import MISSING_PACKAGE_FIX


def load_urdf(path: PathLike, *, package_dirs: PackageDirs = ()) -> mujoco.MjSpec:
    """Loads a URDF file with its `package://` meshes, its visuals and its links on fixed joints.

    `MjSpec.from_file` fails on the first and drops the other two. The joints, their order and the
    dynamics are the same as with it. The file's own `<mujoco>` element can still set
    `discardvisual` and `fusestatic`. A visual that MuJoCo cannot read, such as a DAE mesh, is
    left out with a warning. A mimic joint becomes a joint with an equality constraint.

    Args:
        path: The URDF file.
        package_dirs: Folders that are packages, or that hold packages. They are searched before
            the folders above the file.

    Returns:
        The spec. Each link is a body of the same name. Visuals are in geom group 1, and the
            collision shapes of a link that has visuals are in group 3.

    Raises:
        ValueError: If the file is not a URDF that MuJoCo can parse, or a folder does not exist.

    Example:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "stand.urdf")
        ...     _ = path.write_text(
        ...         '<robot name="stand"><link name="base"/><link name="tool0"/>'
        ...         '<joint name="flange" type="fixed"><origin xyz="0 0 0.3"/>'
        ...         '<parent link="base"/><child link="tool0"/></joint></robot>'
        ...     )
        ...     model = mxu.mjcf.load_urdf(path).compile()
        >>> model.body("tool0").pos.tolist()
        [0.0, 0.0, 0.3]
    """
    if isinstance(path, mujoco.MjSpec):
        raise TypeError("path must be a URDF file, not an MjSpec")
    spec = read_spec(path, package_dirs)
    if read_urdf_text(existing_file(path)) is None:
        raise ValueError(f"{path} is not a URDF file: its root element is not <robot>")
    unresolved = [mesh.file for mesh in spec.meshes if mesh.file.startswith("package://")]
    if unresolved:
        warn(f"cannot find {unresolved[0]}. {MISSING_PACKAGE_FIX}")
    return spec
