"""One module per command. Each defines `command`, and `GROUP`, its heading in `helmctl --help`."""
