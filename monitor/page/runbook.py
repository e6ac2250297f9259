"""The runbook as HTML, for notifications to link to. `runbook.md` here is a link to the one in docs/."""

from importlib.resources import files

from markdown_it import MarkdownIt


def runbook_html() -> str:
    """Headings get the anchors that they have in the manual. Its other pages are not served, so links to them go."""
    markdown = MarkdownIt("js-default")
    tokens = markdown.parse((files(__package__) / "runbook.md").read_text(encoding="utf-8"))
    for place, token in enumerate(tokens):
        if token.type == "heading_open":
            token.attrSet("id", tokens[place + 1].content.lower().replace(" ", "-"))
        for inline in token.children or ():
            if not str(inline.attrs.get("href", "#")).startswith("#"):
                del inline.attrs["href"]
    return str(markdown.renderer.render(tokens, markdown.options, {}))
