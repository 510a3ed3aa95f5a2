-- Times are milliseconds. Numbers are never used again, because logs and clients remember them.

CREATE TABLE users (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    rights TEXT NOT NULL,
    token_hash TEXT NOT NULL UNIQUE,
    last_cursor INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE streams (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    settings TEXT NOT NULL,
    -- All matches up to here are stored.
    seal INTEGER NOT NULL
) STRICT;

CREATE TABLE uploads (
    owner INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    name TEXT NOT NULL,
    file TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY (owner, name)
) STRICT;

-- One that is removed keeps its row, so that its matches can still name it.
CREATE TABLE subscriptions (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    owner INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    stream INTEGER NOT NULL REFERENCES streams,
    name TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('active', 'paused', 'removed')),
    version INTEGER NOT NULL,
    rules INTEGER NOT NULL,
    -- Why the server paused it, if it did.
    stopped TEXT
) STRICT;
CREATE UNIQUE INDEX subscription_names ON subscriptions (owner, stream, name) WHERE state != 'removed';

CREATE TABLE versions (
    subscription INTEGER NOT NULL REFERENCES subscriptions ON DELETE CASCADE,
    version INTEGER NOT NULL,
    made INTEGER NOT NULL,
    source TEXT NOT NULL,
    -- Pairs of a name and a file.
    uploads TEXT NOT NULL,
    PRIMARY KEY (subscription, version)
) STRICT;

-- Each user's cursors count from 1 with no gaps, so they tell nothing of other users.
CREATE TABLE matches (
    owner INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    cursor INTEGER NOT NULL,
    stored INTEGER NOT NULL,
    -- The server on board that found it, whose stream and subscription those below then are.
    edge TEXT,
    stream TEXT NOT NULL,
    name TEXT NOT NULL,
    subscription INTEGER NOT NULL,
    version INTEGER NOT NULL,
    rule TEXT NOT NULL,
    start INTEGER NOT NULL,
    at INTEGER NOT NULL,
    -- A JSON array, with a line break before each id.
    agents TEXT NOT NULL,
    -- A bit for each of those that is a zone.
    zones INTEGER NOT NULL,
    x REAL,
    y REAL,
    json TEXT NOT NULL,
    -- Only an edge's matches have it here. The events of others are in their stream's folder.
    evidence TEXT,
    PRIMARY KEY (owner, cursor)
) STRICT, WITHOUT ROWID;

CREATE TABLE set_aside (
    stream INTEGER NOT NULL REFERENCES streams,
    number INTEGER NOT NULL,
    sender INTEGER NOT NULL,
    received INTEGER NOT NULL,
    line INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    reason TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (stream, number)
) STRICT;

CREATE TABLE feeds (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    stream INTEGER NOT NULL REFERENCES streams,
    name TEXT NOT NULL,
    settings TEXT NOT NULL,
    -- How far its source is in the log.
    position TEXT,
    UNIQUE (stream, name)
) STRICT;

CREATE TABLE outlets (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    owner INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    name TEXT NOT NULL,
    settings TEXT NOT NULL,
    -- All matches up to here are delivered.
    cursor INTEGER NOT NULL,
    paused INTEGER NOT NULL DEFAULT 0,
    missed INTEGER NOT NULL DEFAULT 0,
    skipped INTEGER NOT NULL DEFAULT 0,
    skipped_cursors TEXT NOT NULL DEFAULT '[]',
    UNIQUE (owner, name)
) STRICT;

-- The servers on board that forward to a user's event base.
CREATE TABLE edges (
    owner INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    -- Of the event base on board.
    identity TEXT NOT NULL,
    name TEXT NOT NULL,
    -- The last of its cursors that is stored here.
    cursor INTEGER NOT NULL,
    -- What the edge knows that match by.
    mark TEXT NOT NULL,
    -- The owner's last cursor when the edge last began again.
    resumed INTEGER NOT NULL,
    missed INTEGER NOT NULL,
    repeats INTEGER NOT NULL,
    seen INTEGER NOT NULL,
    PRIMARY KEY (owner, name, identity)
) STRICT;

-- Of the matches that came from edges, so that one that was wiped or restored repeats none.
CREATE TABLE edge_digests (
    owner INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    digest TEXT NOT NULL,
    cursor INTEGER NOT NULL,
    stored INTEGER NOT NULL,
    PRIMARY KEY (owner, digest, cursor)
) STRICT, WITHOUT ROWID;
CREATE INDEX edge_digest_ages ON edge_digests (stored);

-- Facts about this database as a whole, such as its random `identity`.
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
