"""What a user does on the page."""

from playwright.sync_api import expect


def upload(page, content, name="study.csv"):
    content = content if isinstance(content, bytes) else content.to_csv(index=False).encode()
    page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})


def choose(page, label, value):
    page.get_by_label(label, exact=True).select_option(value)


def describe(page, table, outcome="case", exposures="x*", prior="P2"):
    upload(page, table)
    choose(page, "Outcome", outcome)
    page.get_by_label("Search exposures").fill(exposures)
    page.get_by_role("button", name="Select these").click()
    page.get_by_role("radio", name=prior).first.check()


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def run(page):
    page.get_by_role("complementary").get_by_role("button", name="Fit ").click()


def settle(page):
    """Wait until all that the screen asked for has come, none of it an error."""
    expect(page.locator(".waiting, [aria-busy]")).to_have_count(0)
    assert page.locator(".exhibit .notice, .exhibit .empty").all_inner_texts() == []


def forest(page):
    expect(page.get_by_role("img", name="Forest plot")).to_be_visible()
    settle(page)


def visit_every_tab(page):
    for tab in page.get_by_role("tab").all():
        tab.click()
        settle(page)
        assert page.get_by_role("tabpanel").inner_text()


def download(page, name):
    with page.expect_download() as saved:
        press(page, name)
    return saved.value.path().read_bytes()


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
