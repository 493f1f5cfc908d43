"""Takes the person's own project through a whole run, with the scripted model and a scratch remote."""
