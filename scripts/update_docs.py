"""Fills the tables that the manual takes from the source and the benchmarks: `make docs`.

A generated table stands between the comments `<!-- name -->` and `<!-- /name -->` of a page.
"""

import pathlib
import re

import mujoco

from mjxutils import get_edit_rule
from mjxutils._src.audit.audit_model import all_rules
from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.editing.edit_rules import DERIVED, EDITABLE, IGNORED
from scripts import figures

ROOT = pathlib.Path(__file__).parents[1]
MARKED_BLOCK = re.compile(r"<!-- (\w+) -->\n.*?<!-- /\1 -->", re.DOTALL)


def edit_rows():
    """Yields a row for each group of fields whose edits recompute the same derived fields."""
    groups = {}
    for rule in map(get_edit_rule, dict.fromkeys([*EDITABLE, *DERIVED, *IGNORED.split()])):
        groups.setdefault((rule.kind, rule.updates), []).append(rule.field)
    meanings = {
        "safe": "Nothing depends on these.",
        "derived": "An edit raises an error, because these are computed from other fields.",
        "ignored": "An edit raises an error, because MJX never reads these.",
    }
    for (kind, updates), fields in groups.items():
        yield f"`{kind}`", in_code(fields), in_code(updates) or meanings[kind]


def audit_rows():
    """Yields a row for each rule of `audit_model`."""
    mj_model = mujoco.MjSpec().compile()
    for severity, rule in all_rules(mj_model, GeomPairs.of(mj_model)):
        yield severity, f"`{rule.code}`", rule.problem


def in_code(names):
    return ", ".join(f"`{name}`" for name in names)


BLOCKS = {
    "edits": lambda: figures.table(("Kind", "Fields", "What is recomputed"), edit_rows()),
    "audit": lambda: figures.table(("Severity", "Code", "Problem"), audit_rows()),
    **{name: figures.suite(name) for name in figures.record() if name != "scaling"},
    **{name: getattr(figures, name) for name in ("setting", "headlines", "scaling", "losses")},
}


def fill_block(match):
    name = match[1]
    return f"<!-- {name} -->\n\n{BLOCKS[name]()}\n<!-- /{name} -->"


def current_pages():
    """Yields each page's path, and its text with every generated table up to date."""
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))):
        yield page, MARKED_BLOCK.sub(fill_block, page.read_text())


if __name__ == "__main__":
    for page, text in current_pages():
        page.write_text(text)
