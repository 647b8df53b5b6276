import pytest

from tests.docs.pages import PAGES, ROOT, Page


def broken_links(page):
    def works(link):
        file, _, anchor = link.partition("#")
        path = page.path.parent / file if file else page.path
        return path.exists() and (not anchor or anchor in Page(path).anchors)

    return [link for link in page.links if not works(link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    (tmp_path / "a.md").write_text(
        "# It's `here`\n\n[1](a.md#its-here) [2](#gone) ![3](b.png)\n\n```sh\n# gone\n```"
    )
    assert broken_links(Page(tmp_path / "a.md")) == ["#gone", "b.png"]


def test_the_index_lists_every_page():
    index = Page(ROOT / "docs/README.md")
    listed = {index.path, *(ROOT / "docs" / link for link in index.links)}
    assert set(ROOT.glob("docs/**/*.md")) - listed == set()
