"""The packet: the validated description of one task."""
