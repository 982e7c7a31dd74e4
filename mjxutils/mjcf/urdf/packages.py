"""Finds the files that a URDF names by `package://` and `file://`, without ROS."""

import os
import pathlib
import re
import urllib.parse
from collections.abc import Iterable, Sequence

from mjxutils.mjcf.urdf.text import without_comments

MISSING_PACKAGE_FIX = (
    "Give the folder of its package with --package-dir, or with package_dirs= in Python"
)

_PACKAGE_URI = re.compile(r"package://+([^/]+)/+(.*)")


def resolve_uris(
    filenames: Iterable[str], urdf: pathlib.Path, package_dirs: Sequence[pathlib.Path]
) -> dict[str, str]:
    """Returns the absolute path for each URI among the file names, if its package is found."""
    paths = {}
    in_packages = []
    for filename in filenames:
        if filename.startswith("file://"):
            path = urllib.parse.unquote(filename.removeprefix("file://"))
            paths[filename] = os.path.join(urdf.parent, path)
        elif uri := _PACKAGE_URI.fullmatch(filename):
            in_packages.append(uri)

    # A workspace may hold only a link to the file, so the folders above its target count too.
    folders = [*package_dirs, *urdf.parents, *urdf.resolve().parents]
    roots = {name: _roots_of(name, folders) for name in {uri[1] for uri in in_packages}}
    # A download is often renamed, as in `arm_description-main`. With several packages, a folder
    # that does not say which one it is could give the wrong mesh.
    unnamed = [folder for folder in folders if len(roots) == 1 and _package_name(folder) is None]
    for uri in in_packages:
        name, path = uri.groups()
        candidates = [root / path for root in (*roots[name], *unnamed)]
        existing = [candidate for candidate in candidates if os.path.isfile(candidate)]
        if existing or roots[name]:  # without the file, errors still name where it should be
            paths[uri[0]] = str((existing or candidates)[0])
    return paths


def _roots_of(package: str, folders: Sequence[pathlib.Path]) -> list[pathlib.Path]:
    """Returns the folders that are this package, and their subfolders that have its name."""
    roots = []
    for folder in folders:
        if package in (folder.name, _package_name(folder)):
            roots.append(folder)
        if os.path.isdir(folder / package):
            roots.append(folder / package)
    return roots


def _package_name(folder: pathlib.Path) -> str | None:
    manifest = folder / "package.xml"
    if not os.path.isfile(manifest):
        return None
    name = re.search(rb"<name>\s*(\S+?)\s*</name>", without_comments(manifest.read_bytes()))
    return os.fsdecode(name[1]) if name else None
