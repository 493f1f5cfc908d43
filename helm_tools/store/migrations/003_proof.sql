-- `key` names the repository, the tree and the commands, so that no cell runs twice.
CREATE TABLE receipts (
    id TEXT PRIMARY KEY,
    key TEXT NOT NULL,
    at REAL NOT NULL,
    receipt TEXT NOT NULL,
    results TEXT NOT NULL
);
CREATE INDEX receipts_by_key ON receipts (key, at);

-- A receipt can serve several runs, and several cells.
CREATE TABLE run_receipts (
    run TEXT NOT NULL,
    receipt TEXT NOT NULL REFERENCES receipts (id),
    cell TEXT NOT NULL,
    PRIMARY KEY (run, receipt, cell)
);
