-- `key` names the repository, the tree, the commands and the tools, so that no cell runs twice.
-- `environment` is a hash of the variables. `results` holds the per-test results.
CREATE TABLE receipts (
    id TEXT PRIMARY KEY,
    run TEXT NOT NULL,
    key TEXT NOT NULL,
    environment TEXT NOT NULL,
    receipt TEXT NOT NULL,
    results TEXT NOT NULL
);
CREATE INDEX receipts_by_key ON receipts (key);
CREATE INDEX receipts_by_run ON receipts (run);
