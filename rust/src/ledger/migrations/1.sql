-- Migrations are added and never edited, and they only add: older copies of brake linger.
-- One that older copies must not write to raises `oldest_writer`.
CREATE TABLE format (oldest_writer INTEGER NOT NULL);
INSERT INTO format VALUES (1);

CREATE TABLE files (
  path TEXT PRIMARY KEY, size, modified_ns, changed_ns, inode, offset, sample, broken_lines
) WITHOUT ROWID;

CREATE TABLE projects (id INTEGER PRIMARY KEY, folder, path, root DEFAULT '');

CREATE TABLE sessions (
  id INTEGER PRIMARY KEY, name TEXT UNIQUE, project DEFAULT 0, root DEFAULT '',
  transcript DEFAULT '', seen_ms DEFAULT 0, ended DEFAULT 0,
  reported DEFAULT 0, recorded DEFAULT 0, inherited DEFAULT -1
);

-- A column that is compared with an `id` must be INTEGER, or SQLite cannot use its index.
CREATE TABLE requests (
  id INTEGER PRIMARY KEY, at_ms, session INTEGER, agent, parent, aside, settled, extras,
  model, fast, region, input, output, cache_read, cache_write_5m, cache_write_1h, web_searches
);
CREATE INDEX requests_by_time ON requests (at_ms);
CREATE INDEX requests_by_session ON requests (session, at_ms);

-- The further sessions that a request was copied into.
CREATE TABLE copies (
  request INTEGER, session INTEGER, agent, parent, PRIMARY KEY (request, session)
) WITHOUT ROWID;
CREATE INDEX copies_by_session ON copies (session);

-- Sorted runs of keys with their requests: see keys.rs.
CREATE TABLE keys (last INTEGER PRIMARY KEY, entries);

CREATE TABLE session_totals (
  session INTEGER, agent, parent, day, model, fast, region, band, requests,
  input, output, cache_read, cache_write_5m, cache_write_1h, web_searches, first_ms, last_ms,
  PRIMARY KEY (session, agent, parent, day, model, fast, region, band)
) WITHOUT ROWID;

CREATE TABLE period_totals (
  span_ms, start_ms, project, model, fast, region, band, requests,
  input, output, cache_read, cache_write_5m, cache_write_1h, web_searches, first_ms, last_ms,
  PRIMARY KEY (span_ms, start_ms, project, model, fast, region, band)
) WITHOUT ROWID;

CREATE TABLE threads (
  session INTEGER, agent, path, requests, latest, latest_ms, latest_prompt, previous_ms,
  wrote_1h, cache_ttl_ms, has_missed, tools,
  PRIMARY KEY (session, agent)
) WITHOUT ROWID;

-- What hooks have seen; `session` is the session's own id from here on.
CREATE TABLE agents (
  session, id, kind, state, started_ms, seen_ms, PRIMARY KEY (session, state, id)
) WITHOUT ROWID;

CREATE TABLE attempts (session INTEGER, call, tool, PRIMARY KEY (session, call)) WITHOUT ROWID;

CREATE TABLE holds (
  session, agent, checkpoint, amount, share, until_requests, expires_ms, pid,
  PRIMARY KEY (session, agent)
) WITHOUT ROWID;

CREATE TABLE notes (session, key, value, PRIMARY KEY (session, key)) WITHOUT ROWID;
