"""Where runs come from when nobody writes a packet: issues, epics and schedules."""
