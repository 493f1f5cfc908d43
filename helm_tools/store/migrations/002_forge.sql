-- The local forge's pull requests. `head` is the branch's commit when Helm last looked.
CREATE TABLE local_pulls (
    origin TEXT NOT NULL,
    number INTEGER NOT NULL,
    state TEXT NOT NULL,
    branch TEXT NOT NULL,
    head TEXT NOT NULL,
    target TEXT NOT NULL,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    draft INTEGER NOT NULL,
    merged_commit TEXT,
    PRIMARY KEY (origin, number)
);
CREATE UNIQUE INDEX one_open_local_pull ON local_pulls (origin, branch, target) WHERE state = 'open';

-- What was said on them. `record` is a Feedback, as JSON.
CREATE TABLE local_feedback (
    origin TEXT NOT NULL,
    number INTEGER NOT NULL,
    id TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (origin, number, id)
);

-- A forge's last reply to each read, so that an unchanged one costs a 304 in any process.
CREATE TABLE forge_cache (
    key TEXT PRIMARY KEY,
    version TEXT NOT NULL,
    value TEXT NOT NULL,
    at REAL NOT NULL
);
CREATE INDEX forge_cache_by_age ON forge_cache (at);
