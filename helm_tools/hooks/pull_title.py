"""Divides the pr stage's report into a title and a body."""

from helm_tools.hooks.markdown import TITLE, headings, unwrapped, without_code

MAX_TITLE = 200  # forges take about 255 characters


def pr_title_and_body(text: str, fallback_title: str) -> tuple[str, str]:
    """A remark before the title is dropped. With no title, all of the text is the body."""
    text = unwrapped(text)
    prose = without_code(text)
    found = TITLE.search(prose)
    if not found or headings(prose[: found.start()]):
        return _one_line(fallback_title), text
    title = _one_line(found[1].removeprefix("Title:")) or _one_line(fallback_title)
    return title, text[found.end() :].strip()


def _one_line(text: str) -> str:
    line = " ".join(text.strip().partition("\n")[0].split())
    return line if len(line) <= MAX_TITLE else line[: MAX_TITLE - 1].rsplit(" ", 1)[0] + "…"
