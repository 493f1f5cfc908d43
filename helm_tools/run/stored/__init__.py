"""Runs in the store and the state folder: writing them, finding them, and their public views."""
