"""A rehearsal that costs nothing: a small project and a scripted model."""
