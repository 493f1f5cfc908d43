-- Change this file and VERSION in index.py together: the index is rebuilt, never migrated.

-- One transcript, and how far it has been read. `mark` is a digest of what was read, to notice a rewrite.
CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    root BLOB NOT NULL,
    path BLOB NOT NULL UNIQUE,
    tool TEXT NOT NULL,
    session TEXT NOT NULL,
    agent TEXT NOT NULL,
    size INTEGER NOT NULL DEFAULT -1,
    changed INTEGER NOT NULL DEFAULT 0,
    offset INTEGER NOT NULL DEFAULT 0,
    mark TEXT NOT NULL DEFAULT '',
    cwd TEXT NOT NULL DEFAULT '',
    origin TEXT NOT NULL DEFAULT '',
    project TEXT,
    run TEXT NOT NULL DEFAULT '',
    branch TEXT NOT NULL DEFAULT '',
    title TEXT NOT NULL DEFAULT '',
    prompt TEXT NOT NULL DEFAULT '', -- stands in for a title: the first one, or the program's summary
    started REAL NOT NULL DEFAULT 0,
    updated REAL NOT NULL DEFAULT 0,
    messages INTEGER NOT NULL DEFAULT 0,
    broken INTEGER NOT NULL DEFAULT 0,
    unknown INTEGER NOT NULL DEFAULT 0,
    unfinished INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX files_by_session ON files (session, agent);
CREATE INDEX files_by_project ON files (project);

-- Where each message starts. An id is never used again, as `words` cannot forget one.
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file INTEGER NOT NULL,
    number INTEGER NOT NULL,
    offset INTEGER NOT NULL,
    at REAL NOT NULL
);
CREATE INDEX messages_by_file ON messages (file, number);

-- Which words each message has. It keeps no copy of the text.
CREATE VIRTUAL TABLE words USING fts5(text, content = '', columnsize = 0);
-- The last message in `words`, how many it has taken in, and how many of those are gone.
CREATE TABLE progress (last INTEGER NOT NULL, taken INTEGER NOT NULL, gone INTEGER NOT NULL);
INSERT INTO progress VALUES (0, 0, 0);

-- The tasks, artifacts and events of runs.
CREATE TABLE runs (id TEXT PRIMARY KEY, project TEXT NOT NULL, stamp TEXT NOT NULL);
CREATE TABLE run_texts (
    id INTEGER PRIMARY KEY,
    run TEXT NOT NULL,
    place TEXT NOT NULL,
    at REAL NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX run_texts_by_run ON run_texts (run);
CREATE VIRTUAL TABLE run_words USING fts5(text);
