"""Rewrites the tables that the manual takes from the source. A test holds that they are current."""

import pathlib
import re

import mujoco

from mjxutils import get_edit_rule
from mjxutils.structure.audit.findings import all_rules
from mjxutils.structure.audit.rules import Pairs
from mjxutils.structure.editable import DERIVED, EDITABLE, IGNORED

DOCS = pathlib.Path(__file__).parents[1] / "docs"


def edit_rows():
    groups = {}
    for rule in map(get_edit_rule, dict.fromkeys([*EDITABLE, *DERIVED, *IGNORED.split()])):
        groups.setdefault((rule.kind, rule.updates), []).append(rule.field)
    meanings = {"safe": "nothing", "derived": "refused", "ignored": "refused: MJX never reads it"}
    yield "Kind", "Fields", "What follows"
    for (kind, updates), fields in groups.items():
        yield f"`{kind}`", in_code(fields), in_code(updates) or meanings[kind]


def audit_rows():
    mj_model = mujoco.MjSpec().compile()
    yield "Severity", "Code", "Problem"
    for severity, rule in all_rules(mj_model, Pairs.of(mj_model)):
        yield severity, f"`{rule.code}`", rule.problem


def in_code(names):
    return ", ".join(f"`{name}`" for name in names)


def current_pages():
    for page, rows in ((DOCS / "editing.md", edit_rows()), (DOCS / "audit.md", audit_rows())):
        head = next(rows)
        table = "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))
        marked = r"(?s)(?<=<!-- rules -->\n).*(?=<!-- /rules -->)"
        yield page, re.sub(marked, f"\n{table}\n", page.read_text())


if __name__ == "__main__":
    for page, text in current_pages():
        page.write_text(text)
