import time

from helm_tools.forge.address import parse_issue
from helm_tools.forge.issues import IssueLink
from tests.forge.steps import propose
from tests.support.forges import COLLEAGUE, STRANGER, eventually
from tests.support.github.server import ALWAYS


def after(moment):
    """Forges tell the time in whole seconds."""
    eventually(lambda: time.time() >= int(moment) + 1)


def test_reading_listing_and_one_status_comment(hosted):
    issues = hosted.issues()
    ours = hosted.make_issue("Fix `it`", "Body $(x)", labels=["helm", "bug"])
    theirs = hosted.make_issue("Mine", by=STRANGER, labels=["helm"])
    closed = hosted.make_issue("Done", labels=["helm"])
    hosted.close(closed)
    hosted.make_issue("Unlabelled")
    pull = propose(hosted, hosted.forge()).number
    hosted.label(pull, "helm")

    issue = issues.issue(ours)
    assert (issue.title, issue.body, issue.author, issue.open) == ("Fix `it`", "Body $(x)", COLLEAGUE, True)
    assert sorted(issue.labels) == ["bug", "helm"]
    address, number = parse_issue(issue.url)
    assert (address.repository, number) == (issues.repository, ours)
    assert [(it.number, it.trusted) for it in issues.labelled("helm")] == [(ours, True), (theirs, False)]
    assert issues.labelled("no such label") == ()
    assert issues.issue(pull) is issues.issue(99) is None
    assert (issues.issue(closed).open, issues.issue(closed).completed) == (False, True)

    hosted.block(ours, on=theirs)
    assert issues.blocked_by(ours) == (IssueLink(hosted.full_name, theirs),)
    assert issues.blocked_by(theirs) == issues.children(ours) == ()
    issues.comment(ours, "status", "Running")
    issues.comment(ours, "status", "Merged")
    assert [text.rpartition("\n")[2] for text in hosted.comments(ours)] == ["Merged"]


def test_an_edit_after_the_label_shows_and_a_comment_does_not_hide_or_fake_it(hosted):
    issues = hosted.issues()
    untouched, rewritten, renamed = (hosted.make_issue("Task", "Safe", STRANGER) for _ in range(3))
    hosted.edit_issue(untouched, STRANGER, body="Edited before the label")
    assert issues.labelling(untouched, "helm") is None
    after(time.time())
    for number in (untouched, rewritten, renamed):
        hosted.label(number, "helm")
    after(time.time())
    hosted.edit_issue(rewritten, STRANGER, body="Unsafe")
    hosted.edit_issue(renamed, STRANGER, title="Unsafe")
    for number in (untouched, rewritten, renamed):
        hosted.comment(number, "Bump", by=STRANGER)
    found = [issues.labelling(number, "helm") for number in (untouched, rewritten, renamed)]
    assert [it.edited_since for it in found] == [False, True, True]
    assert {(it.by, it.trusted) for it in found} == {(COLLEAGUE, True)}

    hosted.unlabel(rewritten, "helm")
    assert issues.labelling(rewritten, "helm") is None
    after(time.time())
    hosted.label(rewritten, "helm")
    assert issues.labelling(rewritten, "helm").edited_since is False

    if hosted.kind == "gitea":
        hosted.call("owner", "PATCH", "", private=True)
    else:
        hosted.server.fail("graphql", 404, ALWAYS)
    hosted.edit_issue(untouched, body="Now the forge keeps its history of edits to itself")
    assert issues.labelling(untouched, "helm").edited_since is None


def test_sub_issues_and_a_strangers_label_on_github(github):
    parent, child = github.make_issue("Epic"), github.make_issue("Part")
    github.add_child(parent, child)
    github.label(child, "helm", by=STRANGER)
    assert github.issues().children(parent) == (IssueLink("owner/shop", child),)
    assert not github.issues().labelling(child, "helm").trusted
