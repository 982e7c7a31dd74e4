"""Tools for model files, `MjSpec` and `MjModel`. They run on the host, outside `jit`.

The functions that diagnose, reduce or convert a model take a `path`: a model file or an `MjSpec`,
which they do not modify. Those that add or replace elements take a `spec`, and edit it in place.
"""

from mjxutils.mjcf.actuators import (
    TransmissionType,
    create_motor_actuator,
    create_position_actuator,
    create_velocity_actuator,
)
from mjxutils.mjcf.doctor.diagnose import diagnose
from mjxutils.mjcf.free_joints import SplitJoints, couple_yaw, split_free_joint
from mjxutils.mjcf.geoms import (
    MJCF_NO_ID,
    BodyGeoms,
    GeomMaterial,
    body_name,
    build_body_geoms,
    geom_name,
    get_geom_material,
    is_builtin_texture,
    is_visual_geom,
)
from mjxutils.mjcf.gltf import export_glb
from mjxutils.mjcf.meshes import get_geom_mesh, get_mesh_data
from mjxutils.mjcf.portable.document import Note
from mjxutils.mjcf.portable.portable_xml import PortableModel, portable_xml
from mjxutils.mjcf.primitives import MeshData
from mjxutils.mjcf.reduction import load_without_meshes, reduced_spec, reduced_xml
from mjxutils.mjcf.servos import Servos, servos_to_motors
from mjxutils.mjcf.specs import (
    disable_collision,
    disable_shadows_and_reflections,
    get_free_joint,
    get_non_free_joints,
    is_joint_limited,
)
from mjxutils.mjcf.terrain import add_terrain
from mjxutils.mjcf.urdf.load_urdf import load_urdf

__all__ = [
    "MJCF_NO_ID",
    "BodyGeoms",
    "GeomMaterial",
    "MeshData",
    "Note",
    "PortableModel",
    "Servos",
    "SplitJoints",
    "TransmissionType",
    "add_terrain",
    "body_name",
    "build_body_geoms",
    "couple_yaw",
    "create_motor_actuator",
    "create_position_actuator",
    "create_velocity_actuator",
    "diagnose",
    "disable_collision",
    "disable_shadows_and_reflections",
    "export_glb",
    "geom_name",
    "get_free_joint",
    "get_geom_material",
    "get_geom_mesh",
    "get_mesh_data",
    "get_non_free_joints",
    "is_builtin_texture",
    "is_joint_limited",
    "is_visual_geom",
    "load_urdf",
    "load_without_meshes",
    "portable_xml",
    "reduced_spec",
    "reduced_xml",
    "servos_to_motors",
    "split_free_joint",
]
