"""Sharing, and the administrator's screen."""

import re

from playwright.sync_api import expect

from tests.support.http import ENDLESS, fitted, submit
from tests.support.page import choose, forest, press
from tests.support.studies import csv_spec


def test_a_co_author_sees_the_fit_and_not_the_data(page, server, key):
    fitted(server.client(key), csv_spec())
    other = server.new_key("<co-author>")
    page.get_by_role("link", name="Projects").click()
    page.get_by_label("Name of a new project").fill("PCBs")
    press(page, "Create")
    press(page, "Move into this project")
    expect(page.get_by_role("link", name="study.csv")).to_be_visible()
    page.get_by_label("User", exact=True).fill("<co-author>")
    choose(page, "Role", "viewer")
    press(page, "Add or change")
    expect(page.get_by_role("button", name="Remove <co-author>")).to_be_visible()

    page.goto(f"/#key={other}")
    expect(page.get_by_text("Files that you upload appear here")).to_be_visible()
    page.get_by_role("link", name="Projects").click()
    page.get_by_role("link", name="PCBs").click()
    page.get_by_role("region", name="Single fits").get_by_role("link").click()
    forest(page)
    page.get_by_role("link", name="study.csv").click()
    expect(page.get_by_text("As a viewer you see")).to_be_visible()


def test_the_administrator_sees_people_the_queue_and_workers(page, server, key):
    expect(page.get_by_role("link", name="Administration")).to_be_hidden()
    client = server.client(server.new_key("<busy>"))
    job = submit(client, csv_spec(draws=ENDLESS, chains=1, kernel="gibbs"))
    page.goto(f"/#key={server.new_key('local')}")
    page.get_by_role("link", name="Administration").click()
    for title, words in ("Workers", "Alive"), ("Queue", "<busy>"), ("People", "<busy>"):
        expect(page.get_by_role("region", name=title)).to_contain_text(words)
    client.delete(f"/v1/jobs/{job}").raise_for_status()
    expect(page.get_by_role("main")).not_to_contain_text(re.compile("Running steps.*<busy>.*People"))
