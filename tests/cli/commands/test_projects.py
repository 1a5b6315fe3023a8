"""Sharing from the command line, as the manual has it."""

import json

from tests.support.studies import STUDY_CSV


def test_a_fit_is_shown_to_a_co_author(run, server):
    other = {"COEXPO_API_KEY": server.new_key("co/author")}
    run("fit", STUDY_CSV, "--outcome", "y", "--exposures", "x*", "--seed", "1")
    [job], project = json.loads(run("jobs", "list", "--json").stdout), run("projects", "create", "PCBs").stdout.strip()
    run("projects", "move", job["dataset_id"], project)
    assert "viewer" in run("projects", "share", project, "co/author").stdout
    assert "PCBs" in run("projects", "list", env=other).stdout
    assert job["id"] in run("projects", "show", project, env=other).stdout
    assert "x1" in run("jobs", "show", job["id"], env=other).stdout
    run("projects", "unshare", project, "co/author")
    assert "no such job" in run("jobs", "show", job["id"], env=other, code=2).stderr
    run("projects", "move", job["dataset_id"], "private")
    run("projects", "delete", project)
