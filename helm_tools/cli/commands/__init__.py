"""The commands. `main.py` lists them, and loads only the module of the one that is asked for."""
