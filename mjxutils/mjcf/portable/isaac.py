"""For Isaac Sim's importer, which needs names, and infers neither limits nor scales."""

from mjxutils.mjcf.geoms import body_name
from mjxutils.mjcf.portable.document import Document, numbers, own_parts
from mjxutils.mjcf.portable.resolving import spell_free_joints
from mjxutils.mjcf.specs import unique_name


def adapt_for_isaac(document: Document) -> None:
    m, root = document.model, document.root
    taken = {element.get("name", "") for element in root.iter()}
    for i, body in enumerate(document.bodies()):
        for geom in own_parts(body, "geom"):
            if not geom.get("name"):
                document.write(geom, "name", unique_name(f"{body_name(m.body(i))}_geom", taken))
    for i, mesh in enumerate(root.findall("asset/mesh")):
        document.write(mesh, "name", mesh.get("name") or m.mesh(i).name)
        document.write(mesh, "scale", numbers(mesh, "scale", 1, 1, 1))

    spell_free_joints(document)
    for joint, is_limited in zip(document.parts("joint", "freejoint"), m.jnt_limited, strict=True):
        if joint.tag == "joint":
            document.write(joint, "limited", bool(is_limited))
    for tendon, is_limited in zip(root.findall("tendon/*"), m.tendon_limited, strict=True):
        document.write(tendon, "limited", bool(is_limited))
    for element in (
        *root.findall("actuator/*"),
        *root.findall("tendon/*"),
        *document.parts("joint"),
    ):
        for quantity in ("ctrl", "force", "act", "actuatorfrc"):
            low, high = numbers(element, f"{quantity}range", 0, 0)
            if low < high and element.get(f"{quantity}limited", "auto") == "auto":
                document.write(element, f"{quantity}limited", True)
