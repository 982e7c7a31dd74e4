"""MkDocs hooks that add the README, the notebooks and the examples to the site, and render math.

Pages link to those files by their place in the repository, so the links also work outside the site.
"""

import base64
import json
import pathlib
import re

import griffe
from latex2mathml.converter import convert as latex_to_mathml
from mkdocs.structure.files import File

ROOT = pathlib.Path(__file__).parents[1]

# Pairs of a link's target in the repository and its target in the site.
LINK_REWRITES = (
    (r"\]\(docs/", "]("),
    (r"\]\((?:\.\./)?(notebooks/\w+)\.ipynb\)", r"](\1.md)"),
    (r"\]\((?:\.\./)?(examples/\w+)\.py\)", r"](\1.md)"),
    (r"\]\(\.\./README\.md", "](index.md"),
)


class ExampleSections(griffe.Extension):
    """Shows a docstring's `Example:` as code. The parser does that only for `Examples:`."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = re.sub(r"(?m)^Example:$", "Examples:", obj.docstring.value)


def on_config(config):
    """Renders `math` blocks as MathML, which browsers display without a script or a CDN."""

    def render(source, *_, **__):
        # The converter leaves the backslash of an escaped underscore in text.
        mathml = latex_to_mathml(source, display="block").replace("\\_", "_")
        return f'<div class="formula">{mathml}</div>'

    fence = {"name": "math", "class": "formula", "format": render}
    config.mdx_configs.setdefault("pymdownx.superfences", {})["custom_fences"] = [fence]


def on_files(files, config):
    """Adds the pages whose sources are outside `docs/`."""
    contents = {"index.md": (ROOT / "README.md").read_text(encoding="utf-8")}
    for path in sorted(ROOT.glob("examples/*.py")):
        source = code_block("python", path.read_text(encoding="utf-8"))
        contents[f"examples/{path.stem}.md"] = f"# `examples/{path.name}`\n\n{source}"
    for path in sorted(ROOT.glob("notebooks/*.ipynb")):
        contents.update(notebook_files(path))
    for name, content in contents.items():
        files.append(File.generated(config, name, content=content))
    return files


def on_page_markdown(markdown, **_):
    """Points links to files of the repository at their pages in the site."""
    for pattern, replacement in LINK_REWRITES:
        markdown = re.sub(pattern, replacement, markdown)
    return markdown


def code_block(language, text):
    return f"```{language}\n{text.rstrip()}\n```"


def notebook_files(path):
    """Returns a notebook's page, its saved plots and the notebook itself, by their site paths."""
    text = path.read_text(encoding="utf-8")
    files = {f"notebooks/{path.name}": text}
    blocks = []
    for cell in json.loads(text)["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "markdown":
            blocks.append(source)
            continue
        blocks.append(code_block("python", source))
        printed = ""
        plots = []
        for output in cell["outputs"]:
            data = output.get("data", {})
            if "image/png" in data:
                name = f"{path.stem}_{len(files)}.png"
                files[f"notebooks/{name}"] = base64.b64decode("".join(data["image/png"]))
                plots.append(f"![The plot that the code above draws]({name})")
            else:
                printed += "".join(output.get("text") or data.get("text/plain", ""))
        if printed:
            blocks.append(code_block('text title="Output"', printed))
        blocks += plots
    blocks.append(f"[Download this notebook]({path.name})")
    files[f"notebooks/{path.stem}.md"] = "\n\n".join(blocks)
    return files
