"""Starts the scripted model for a test."""

import os
from contextlib import contextmanager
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
