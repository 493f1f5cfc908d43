import pytest

from helm_tools.shared import templates


@pytest.fixture
def rendered_anew(tmp_path, monkeypatch):
    """Renders this source as a new process would, from a package in `tmp_path`."""
    monkeypatch.setattr(templates, "PACKAGE", tmp_path)
    monkeypatch.setattr(templates, "plugin_root", lambda: tmp_path)
    (tmp_path / "status").mkdir()

    def render(source):
        (tmp_path / "status/a.j2").write_text(source)
        templates._templates.cache_clear()
        return templates.render("a.j2", name="shop")

    yield render
    templates._templates.cache_clear()


def test_an_edited_template_is_compiled_again(rendered_anew, tmp_path):
    (tmp_path / "__pycache__").mkdir()
    assert rendered_anew("one {{ name }}\n") == "one shop\n"
    assert list((tmp_path / "__pycache__").iterdir())
    assert rendered_anew("two {{ name }}\n") == "two shop\n"


def test_renders_where_nothing_can_be_kept(rendered_anew):
    assert rendered_anew("{{ name }}") == "shop"
