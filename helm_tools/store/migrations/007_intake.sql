-- What asked for each run. `source` is an issue's address, a plan's packet or a schedule.
CREATE TABLE intake_runs (
    id INTEGER PRIMARY KEY,
    run TEXT NOT NULL,
    source TEXT NOT NULL,
    issue INTEGER,
    label TEXT NOT NULL,  -- empty unless a label started it
    epic TEXT NOT NULL,
    released INTEGER NOT NULL DEFAULT 0,  -- once it has ended, another run may take its place
    told TEXT NOT NULL DEFAULT ''  -- its state when its issue and its epic last heard of it
);
CREATE INDEX intake_runs_by_source ON intake_runs (source, id);
CREATE INDEX intake_runs_by_run ON intake_runs (run);
CREATE INDEX intake_runs_by_epic ON intake_runs (epic);

CREATE TABLE epics (
    id TEXT PRIMARY KEY,
    source TEXT NOT NULL UNIQUE,
    live INTEGER NOT NULL,
    record TEXT NOT NULL
);

CREATE TABLE schedules (
    id TEXT PRIMARY KEY,
    record TEXT NOT NULL
);
