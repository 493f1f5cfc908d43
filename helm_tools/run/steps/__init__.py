"""The steps of a run. Each may be done twice, so each looks at git and the forge before it acts."""
