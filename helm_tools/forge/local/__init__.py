"""The forge for an origin that is a path on this machine."""
