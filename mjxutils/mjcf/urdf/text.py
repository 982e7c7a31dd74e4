"""Reads and edits a URDF file as bytes.

MuJoCo loads files that Python's XML parsers reject, such as those with Gazebo's undeclared
prefixes or with `--` in a comment. So the few things that we need are found by patterns.
"""

import html
import itertools
import os
import re

_COMMENT = re.compile(rb"<!--.*?-->", re.DOTALL)
_FIRST_TAG = re.compile(rb"""<(?![?!])([^\s/>]+)(?:"[^"]*"|'[^']*'|[^>"'])*>""")
_KEEP_VISUALS = b'<mujoco><compiler discardvisual="false"/></mujoco>'


def without_comments(text: bytes) -> bytes:
    """Removes the comments, but not their line breaks, so that errors name the right line."""
    return _COMMENT.sub(lambda comment: b"\n" * comment[0].count(b"\n"), text)


def is_urdf(text: bytes) -> bool:
    """Whether the root element is `<robot>`. Many URDF files are named `.xml`."""
    root = _FIRST_TAG.search(text)
    return root is not None and root[1].lower() == b"robot"


def sets_compiler_option(text: bytes, option: str) -> bool:
    """Whether the file's own `<mujoco>` element gives this attribute of `<compiler>`."""
    return re.search(rb"<compiler\b[^>]*\s%b\s*=" % option.encode(), text) is not None


def filenames(text: bytes, tag: str) -> list[str]:
    """Returns the `filename` of each element with this tag, without repeats."""
    pattern = rb"""<%b\b[^>]*\sfilename\s*=\s*(["'])(.*?)\1""" % tag.encode()
    return list(
        dict.fromkeys(html.unescape(os.fsdecode(name)) for _, name in re.findall(pattern, text))
    )


def visuals_only(text: bytes) -> bytes:
    """Returns a URDF in which MuJoCo reads the visuals, and no collision shapes or settings.

    MuJoCo drops a name that is repeated, so each visual's name gets a prefix such as `7:`.
    """
    numbers = itertools.count()
    text = re.sub(rb"<(/?)(mujoco|collision)\b", rb"<\1ignored_\2", text)
    text = re.sub(
        rb"""<visual\b[^>]*\sname\s*=\s*["']""",
        lambda start: b"%b%d:" % (start[0], next(numbers)),
        text,
    )
    return _FIRST_TAG.sub(lambda root: root[0] + _KEEP_VISUALS, text, count=1)
