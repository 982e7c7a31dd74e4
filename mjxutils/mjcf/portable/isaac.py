"""Adapts a flattened model to Isaac Sim's MJCF importer.

That importer overwrites unnamed geoms in a body, crashes on unnamed meshes, and ignores
`autolimits` and inherited scales.
"""

from mjxutils.mjcf.geoms import body_name
from mjxutils.mjcf.portable.document import Document, body_parts, read_numbers
from mjxutils.mjcf.portable.flatten import replace_freejoint_tags
from mjxutils.mjcf.specs import unique_name


def adapt_for_isaac(document: Document) -> None:
    """Names every geom and mesh, and writes out each mesh's scale and each `limited` flag."""
    _name_geoms(document)
    for mesh_id, mesh in enumerate(document.root.findall("asset/mesh")):
        document.write(mesh, "name", mesh.get("name") or document.model.mesh(mesh_id).name)
        document.write(mesh, "scale", read_numbers(mesh, "scale", 1, 1, 1))
    replace_freejoint_tags(document)
    _write_limited_flags(document)


def _name_geoms(document: Document) -> None:
    taken_names = {element.get("name", "") for element in document.root.iter()}
    for body_id, body in enumerate(document.bodies()):
        wanted = f"{body_name(document.model.body(body_id))}_geom"
        for geom in body_parts(body, "geom"):
            if not geom.get("name"):
                document.write(geom, "name", unique_name(wanted, taken_names))


def _write_limited_flags(document: Document) -> None:
    m = document.model
    tendons = document.root.findall("tendon/*")
    for joint, is_limited in zip(document.parts("joint", "freejoint"), m.jnt_limited, strict=True):
        if joint.tag == "joint":
            document.write(joint, "limited", bool(is_limited))
    for tendon, is_limited in zip(tendons, m.tendon_limited, strict=True):
        document.write(tendon, "limited", bool(is_limited))

    for element in (*document.root.findall("actuator/*"), *tendons, *document.parts("joint")):
        for quantity in ("ctrl", "force", "act", "actuatorfrc"):
            low, high = read_numbers(element, f"{quantity}range", 0, 0)
            if low < high and element.get(f"{quantity}limited", "auto") == "auto":
                document.write(element, f"{quantity}limited", True)
