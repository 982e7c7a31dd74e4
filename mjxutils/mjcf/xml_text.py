"""Corrects the XML that MuJoCo writes, so that a model's names and comments stay text.

MuJoCo writes control characters as they are. A terminal would obey them, and other parsers turn
a line break in a name into a space. It also keeps comments that XML forbids.
"""

import re

_COMMENT_TEXT_OR_ATTRIBUTE = re.compile(
    r"<!--(?P<comment>.*?)-->"
    r"|><!\[CDATA\[(?P<text>.*?)\]\]>\s*</text>"
    r'|(?P<attribute>\w+)="(?P<value>[^"]*)"',
    re.DOTALL,
)
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}


def as_plain_text(xml: str) -> str:
    """Returns MJCF for the same model, with legal comments and no raw control characters."""
    return _COMMENT_TEXT_OR_ATTRIBUTE.sub(_correct, xml)


def _correct(match: re.Match[str]) -> str:
    if match["comment"] is not None:
        comment = "".join(x if x.isprintable() or x in "\t\n" else " " for x in match["comment"])
        return f"<!--{re.sub('-(?=-|$)', '- ', comment)}-->"
    if match["text"] is not None:  # a custom text of several lines
        return f' data="{_escape_controls(match["text"].translate(str.maketrans(_ESCAPES)))}"/>'
    if match["attribute"] == "elevation":  # numbers, which MuJoCo writes in rows
        return match[0]
    return f'{match["attribute"]}="{_escape_controls(match["value"])}"'


def _escape_controls(text: str) -> str:
    return "".join(x if x.isprintable() else f"&#{ord(x)};" for x in text)
