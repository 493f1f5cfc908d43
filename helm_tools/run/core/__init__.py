"""The record of a run, and the pure rules that move it. Nothing here reads a file or starts a process."""
