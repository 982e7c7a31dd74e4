"""Merges a finding that repeats for many elements into one."""

import re

from mjxutils._src.model.names import abridged
from mjxutils.mjcf.doctor.context import MAX_LISTED_NAMES
from mjxutils.types import Finding

_MAX_REPEATS = 5
_NAMES_AND_NUMBERS = re.compile(r"'[^']*'|-?\d[\d.]*(e[-+]?\d+)?")


def group_repeats(findings: list[Finding]) -> list[Finding]:
    """Merges over five findings with one code and one fix that differ only in names and numbers."""
    groups: dict[tuple[str, ...], list[Finding]] = {}
    for finding in findings:
        text = finding.element if _names_a_file(finding) else finding.element + finding.problem
        key = (finding.code, _NAMES_AND_NUMBERS.sub("", text), finding.fix)
        groups.setdefault(key, []).append(finding)
    grouped = []
    for group in groups.values():
        grouped += [_merge(group)] if len(group) > _MAX_REPEATS else group
    return grouped


def _merge(group: list[Finding]) -> Finding:
    first = group[0]
    elements = list(dict.fromkeys(finding.element for finding in group))
    problems = list(dict.fromkeys(finding.problem for finding in group))
    if _names_a_file(first):  # no file is left out, since each has to be found
        problem = "; ".join(problems)
    elif len(problems) > 1:
        problem = f"{first.problem} (the first of {len(group)} such findings)"
    else:
        problem = first.problem
    return first._replace(element=abridged(elements, MAX_LISTED_NAMES), problem=problem)


def _names_a_file(finding: Finding) -> bool:
    return finding.code == "missing-asset"
