"""Rewrites what the manual takes from the source and the benchmarks: `make docs`."""

import pathlib
import re

import mujoco

from mjxutils import get_edit_rule
from mjxutils._src.audit.audit_model import all_rules
from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.editing.edit_rules import DERIVED, EDITABLE, IGNORED
from scripts import figures, public_api

ROOT = pathlib.Path(__file__).parents[1]


def edit_rows():
    groups = {}
    for rule in map(get_edit_rule, dict.fromkeys([*EDITABLE, *DERIVED, *IGNORED.split()])):
        groups.setdefault((rule.kind, rule.updates), []).append(rule.field)
    meanings = {"safe": "nothing", "derived": "refused", "ignored": "refused: MJX never reads it"}
    for (kind, updates), fields in groups.items():
        yield f"`{kind}`", in_code(fields), in_code(updates) or meanings[kind]


def audit_rows():
    mj_model = mujoco.MjSpec().compile()
    for severity, rule in all_rules(mj_model, GeomPairs.of(mj_model)):
        yield severity, f"`{rule.code}`", rule.problem


def in_code(names):
    return ", ".join(f"`{name}`" for name in names)


BLOCKS = {
    "edits": lambda: figures.table(("Kind", "Fields", "What follows"), edit_rows()),
    "audit": lambda: figures.table(("Severity", "Code", "Problem"), audit_rows()),
    "api": public_api.reference,
    **{name: getattr(figures, name) for name in ("setting", "headlines", "scaling", "losses")},
    **{
        name: figures.suite(name)
        for name in ("kinematics", "dynamics", "tasks", "numerics", "gradients", "importing")
    },
}


def current_pages():
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))):
        marked = r"(?s)<!-- (\w+) -->\n.*?<!-- /\1 -->"
        yield (
            page,
            re.sub(
                marked,
                lambda x: f"<!-- {x[1]} -->\n\n{BLOCKS[x[1]]()}\n<!-- /{x[1]} -->",
                page.read_text(),
            ),
        )


if __name__ == "__main__":
    for page, text in current_pages():
        page.write_text(text)
    (ROOT / "tests/public_api.txt").write_text(public_api.snapshot())
