"""The public names: as the manual's reference, and as the snapshot that guards callers."""

import argparse
import dataclasses
import enum
import inspect
import re

import mjxutils as mxu
from mjxutils.cli.main import build_parser


def public_objects(namespace=mxu, prefix=""):
    members = [(name, getattr(namespace, name)) for name in namespace.__all__]
    yield from ((prefix + name, x) for name, x in members if not inspect.ismodule(x))
    for name, member in members:
        if inspect.ismodule(member):
            yield from public_objects(member, f"{prefix}{name}.")


def declaration(name, member):
    if inspect.isclass(member) and issubclass(member, enum.Enum):
        return f"{name}: {', '.join(f'{x.name}={x.value!r}' for x in member)}"
    if not (inspect.isclass(member) or inspect.isfunction(member)):
        return name
    bare = [x.replace(annotation=x.empty) for x in inspect.signature(member).parameters.values()]
    return name + re.sub(r"<(\w+\.\w+): .*?>", r"\1", str(inspect.Signature(bare)))


def snapshot():
    lines = [declaration(name, member) for name, member in public_objects()]
    (commands,) = (x for x in build_parser()._actions if isinstance(x, argparse._SubParsersAction))
    for name, command in commands.choices.items():
        flags = (flag for action in command._actions for flag in action.option_strings)
        lines.append(f"mjxutils {name} {' '.join(sorted(flags))}")
    return "\n".join(lines) + "\n"


def _as_markdown(member):
    """Indented text and examples become blocks, so that they keep their lines."""
    if dataclasses.is_dataclass(member) and member.__doc__.startswith(f"{member.__name__}("):
        return ""
    paragraphs = inspect.getdoc(member).split("\n\n")
    is_block = [x.startswith((">>>", " ", "Args:")) for x in paragraphs]
    return "\n\n".join(
        f"```text\n{x}\n```" if block else x for x, block in zip(paragraphs, is_block, strict=True)
    )


def reference():
    entries = [
        f"## `{name}`\n\n`{declaration(name, member)}`\n\n{_as_markdown(member)}\n"
        for name, member in public_objects()
        if not name.startswith("reference.")
        and (inspect.isclass(member) or inspect.isfunction(member))
    ]
    return "\n".join(entries)
