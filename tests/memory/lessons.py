"""Lessons as a run would leave them."""

import time

from helm_tools.memory import inbox
from helm_tools.memory.model import Author, Kind, Lesson, Note, Source


def learn(scope, text, author=Author.MODEL, run="shop-1", question="", files=()):
    inbox.leave(scope, Lesson(Note(text, Source(author, run, "c0ffee1"), question), time.time(), files=files))


def filed(scope, text, **fields):
    learn(scope, text, **fields)
    return inbox.drain(scope)[-1].entry


def worked(scope, test, setup=None, run="shop-1", files=()):
    note = inbox.commands_note(test, setup, Source(Author.HELM, run))
    inbox.leave(scope, Lesson(note, time.time(), Kind.PROCEDURE, files, "it passed in 2 s"))
