-- `record` is the run itself. The other columns are copies, so that lists need not decode it.
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    branch TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    status TEXT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX runs_by_state ON runs (state, created_at);
CREATE INDEX runs_by_project ON runs (project, created_at);
CREATE INDEX runs_by_update ON runs (updated_at);

-- Append-only. Each `hash` covers its row and the hash before it.
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    run TEXT NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL,
    data TEXT NOT NULL,
    hash TEXT NOT NULL
);
CREATE INDEX events_by_run ON events (run, id);
CREATE INDEX events_by_kind ON events (kind, id);

-- What each session spent on each model, and the seconds of work, as they accrue.
CREATE TABLE spending (
    id INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    run TEXT NOT NULL,
    stage TEXT NOT NULL,
    account TEXT NOT NULL DEFAULT '',
    model TEXT NOT NULL DEFAULT '',
    input_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    cache_read_tokens INTEGER NOT NULL DEFAULT 0,
    cache_write_tokens INTEGER NOT NULL DEFAULT 0,
    usd REAL NOT NULL DEFAULT 0,
    estimated INTEGER NOT NULL DEFAULT 0,
    seconds REAL NOT NULL DEFAULT 0
);
CREATE INDEX spending_by_run ON spending (run);
CREATE INDEX spending_by_time ON spending (at);

-- Small facts by name: a project's defaults, an account's headroom, how far a reader has come.
CREATE TABLE facts (
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (scope, name)
);
