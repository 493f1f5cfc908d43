-- `scope` is a project's main checkout, or '' for the user's own. A note never changes: an edit supersedes it.
CREATE TABLE memory (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    scope TEXT NOT NULL,
    state TEXT NOT NULL,
    kind TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    note TEXT NOT NULL,
    files TEXT NOT NULL,
    superseded_by TEXT,
    created_at REAL NOT NULL
);
CREATE INDEX memory_by_scope ON memory (scope, fingerprint);
CREATE INDEX memory_by_successor ON memory (superseded_by);

-- Its rowid is the entry's `number`.
CREATE VIRTUAL TABLE memory_index USING fts5 (words, content = '', tokenize = 'porter unicode61 remove_diacritics 2');

-- One row for each occasion, so that a run which is seen twice counts once.
CREATE TABLE memory_evidence (
    entry TEXT NOT NULL REFERENCES memory (id),
    occasion TEXT NOT NULL,
    at REAL NOT NULL,
    evidence TEXT NOT NULL,
    PRIMARY KEY (entry, occasion)
);

-- A drained lesson stays, so that its run cannot leave it again.
CREATE TABLE memory_inbox (
    number INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    occasion TEXT NOT NULL,
    drained INTEGER NOT NULL DEFAULT 0,
    lesson TEXT NOT NULL,
    UNIQUE (project, occasion)
);
