-- A record is JSON in `body`. The other columns are derived from it, for looking records up.

CREATE TABLE facts (name TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE places (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    body TEXT NOT NULL,
    conversation TEXT AS (body -> '$.conversation') STORED UNIQUE,
    active_at REAL AS (unixepoch(body ->> '$.active_at', 'subsec')) STORED
) STRICT;

CREATE TABLE inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT AS (body ->> '$.key') STORED UNIQUE,
    twin TEXT AS (body ->> '$.twin') STORED UNIQUE,
    conversation TEXT AS (body -> '$.conversation') STORED,
    message TEXT AS (body ->> '$.input.message.id') STORED,
    state TEXT AS (body ->> '$.state') STORED,
    received_at REAL AS (unixepoch(body ->> '$.received_at', 'subsec')) STORED,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX inbox_state ON inbox (state, conversation);
CREATE INDEX inbox_conversation ON inbox (conversation);
CREATE INDEX inbox_message ON inbox (message);

CREATE TABLE steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    event INTEGER AS (body ->> '$.event') STORED,
    open INTEGER AS (body -> '$.got' = 'null') STORED,
    body TEXT NOT NULL
) STRICT;

CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uuid TEXT AS (body ->> '$.uuid') STORED UNIQUE,
    session TEXT AS (body ->> '$.session.resume') STORED,
    turn INTEGER AS (body ->> '$.work.run.turn') STORED,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX tasks_session ON tasks (session);
CREATE INDEX tasks_running ON tasks (turn) WHERE turn IS NOT NULL;

CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    task INTEGER AS (body ->> '$.task') STORED,
    conversation TEXT AS (body -> '$.address.conversation') STORED,
    keeper INTEGER AS (body ->> '$.keeper') STORED,
    session TEXT AS (body ->> '$.session') STORED,
    status TEXT AS (body ->> '$.status') STORED,
    card_open INTEGER AS (body ->> '$.card_open') STORED,
    wake_at REAL AS (unixepoch(body ->> '$.wake_at', 'subsec')) STORED,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX turns_task ON turns (task);
CREATE INDEX turns_session ON turns (session);
CREATE INDEX turns_keeper ON turns (keeper) WHERE keeper IS NOT NULL;
CREATE INDEX turns_running ON turns (id) WHERE status = 'running';
CREATE INDEX turns_card_open ON turns (id) WHERE card_open;
CREATE INDEX turns_wake ON turns (wake_at) WHERE wake_at IS NOT NULL;

CREATE TABLE journal (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL, -- milliseconds
    conversation TEXT NOT NULL,
    task INTEGER,
    turn INTEGER,
    item TEXT, -- the agent's id for the message or tool call
    body TEXT NOT NULL
) STRICT;
CREATE INDEX journal_turn ON journal (turn);
CREATE INDEX journal_item ON journal (turn, item) WHERE item IS NOT NULL;

CREATE TABLE asks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    open INTEGER AS (body ->> '$.verdict' IS NULL) STORED,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX asks_open ON asks (id) WHERE open;

CREATE TABLE keepers (id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL) STRICT;

CREATE TABLE drivers (
    keeper INTEGER PRIMARY KEY REFERENCES keepers ON DELETE CASCADE,
    state TEXT NOT NULL
) STRICT;

CREATE TABLE writes (
    keeper INTEGER NOT NULL REFERENCES keepers ON DELETE CASCADE,
    number INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (keeper, number)
) STRICT;

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT AS (body ->> '$.key') STORED UNIQUE,
    lane TEXT AS (body -> '$.lane') STORED,
    state TEXT AS (body ->> '$.state') STORED,
    origin INTEGER AS (body ->> '$.origin') STORED,
    turn INTEGER AS (body ->> '$.turn') STORED,
    receipt TEXT AS (body ->> '$.receipt') STORED,
    created_at REAL AS (unixepoch(body ->> '$.created_at', 'subsec')) STORED,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX outbox_state ON outbox (state, lane);
CREATE INDEX outbox_origin ON outbox (origin);
CREATE INDEX outbox_turn ON outbox (turn);
CREATE INDEX outbox_receipt ON outbox (receipt);

CREATE TABLE shells (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    open INTEGER AS (coalesce(body ->> '$.keeper', body ->> '$.card') IS NOT NULL) STORED,
    ended_at REAL AS (unixepoch(body ->> '$.ended_at', 'subsec')) STORED,
    body TEXT NOT NULL
) STRICT;

CREATE TABLE shell_text (
    shell INTEGER NOT NULL REFERENCES shells ON DELETE CASCADE,
    until INTEGER NOT NULL, -- the offset that follows this piece
    text TEXT NOT NULL,
    PRIMARY KEY (shell, until)
) STRICT;
