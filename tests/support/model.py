"""Starts the scripted model for a test."""

import os
from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

from helm_tools.demo.model import ScriptedModel


@contextmanager
def scripted_model(script=None, **options):
    """While the block lasts, Claude Code's default route leads to this model."""
    with (
        ScriptedModel(script, **options) as model,
        mock.patch.dict(os.environ, ANTHROPIC_BASE_URL=model.url),
    ):
        yield model


class Heard:
    """What a model was asked, in a form that tests can share."""

    def __init__(self, model):
        self.requests = [replace(each, headers=dict(each.headers)) for each in model.requests]

    def requests_of(self, stage):
        return [each for each in self.requests if each.stage == stage]
