-- Each project's room, in order. `text` is exactly what was typed.
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    project TEXT NOT NULL,
    sender TEXT NOT NULL,
    sender_kind TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX messages_by_project ON messages (project, id);
CREATE INDEX messages_by_sender ON messages (project, sender, id);

-- One row for each seat that a message is for.
CREATE TABLE deliveries (
    seat TEXT NOT NULL,
    message INTEGER NOT NULL,
    delivered_at REAL,
    PRIMARY KEY (seat, message)
);
CREATE INDEX deliveries_by_message ON deliveries (message);
CREATE INDEX deliveries_waiting ON deliveries (seat, message) WHERE delivered_at IS NULL;

-- Ordinary Claude Code sessions that have joined a room. `started` tells a process from a later one with its id.
CREATE TABLE joined_sessions (
    seat TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    session_id TEXT NOT NULL,
    pid INTEGER NOT NULL,
    started REAL NOT NULL,
    joined_at REAL NOT NULL,
    seen_at REAL NOT NULL
);

CREATE TABLE seat_activity (
    seat TEXT PRIMARY KEY,
    doing TEXT NOT NULL,
    model TEXT NOT NULL
);

CREATE TABLE claims (
    project TEXT NOT NULL,
    kind TEXT NOT NULL,
    target TEXT NOT NULL,
    seat TEXT NOT NULL,
    expires_at REAL NOT NULL,
    PRIMARY KEY (project, kind, target)
);
CREATE INDEX claims_by_seat ON claims (seat);

-- Each notice once. `due_at` is when a new sender may take it, and NULL once it is dealt with.
CREATE TABLE notices (
    id INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    project TEXT NOT NULL,
    key TEXT NOT NULL,
    run TEXT NOT NULL,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    due_at REAL,
    UNIQUE (project, key)
);
CREATE INDEX notices_due ON notices (due_at) WHERE due_at IS NOT NULL;
