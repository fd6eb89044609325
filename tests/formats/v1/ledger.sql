PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE agents (
  session, id, kind, state, started_ms, seen_ms, PRIMARY KEY (session, state, id)
) WITHOUT ROWID;
INSERT INTO "agents" VALUES('session-one','a1','general-purpose','finished',1798214518383,1798214518635);
CREATE TABLE attempts (session INTEGER, call, tool, PRIMARY KEY (session, call)) WITHOUT ROWID;
INSERT INTO "attempts" VALUES(1,8107351902267816479,'Bash');
CREATE TABLE copies (
  request INTEGER, session INTEGER, agent, parent, PRIMARY KEY (request, session)
) WITHOUT ROWID;
CREATE TABLE files (
  path TEXT PRIMARY KEY, size, modified_ns, changed_ns, inode, offset, sample, broken_lines
) WITHOUT ROWID;
INSERT INTO "files" VALUES('/home/dev/.claude/projects/-home-dev-project/session-one.jsonl',730,1798214518279587947,1798214518279587947,9986897,730,-2392731891575394886,0);
INSERT INTO "files" VALUES('/home/dev/.claude/projects/-home-dev-project/session-one/subagents/agent-a1.jsonl',746,1798214518393016607,1798214518393016607,9986912,746,5350285383980279946,0);
CREATE TABLE format (oldest_writer INTEGER NOT NULL);
INSERT INTO "format" VALUES(1);
CREATE TABLE holds (
  session, agent, checkpoint, amount, share, until_requests, expires_ms, pid,
  PRIMARY KEY (session, agent)
) WITHOUT ROWID;
CREATE TABLE keys (last INTEGER PRIMARY KEY, entries);
INSERT INTO "keys" VALUES(9223372036854775807,X'E610B9C5C3937DCA010000000000F514B1DE8AA05CCF0100000000002A400E35FC80A7D3020000000000782F4E800D04EE04020000000000CEACDC0A7D0F5C06020000000000A636DBBABE164971010000000000');
CREATE TABLE notes (session, key, value, PRIMARY KEY (session, key)) WITHOUT ROWID;
INSERT INTO "notes" VALUES('session-one','indexed:2',X'74727565');
INSERT INTO "notes" VALUES('session-one','refusals',X'7B22636F756E74223A312C226C6174657374223A7B226174223A22323032362D31322D32355431363A30313A35385A222C226C696D6974223A2273657373696F6E222C226365696C696E675F757364223A322E302C227370656E745F757364223A322E352C2268656C645F757364223A302E302C226E6578745F726571756573745F757364223A302E3533342C22616374696F6E223A2273746F70222C226167656E745F6964223A6E756C6C2C22726561736F6E223A2224322E3530206F66207468652024322E30302073657373696F6E206365696C696E67206973207370656E742E222C22746F5F676F5F6F6E223A22546F20676F206F6E2C2072756E20606272616B6520726169736520322E3530202D2D73657373696F6E2D69642073657373696F6E2D6F6E6560206F72207479706520602F6272616B6520726169736520322E3530602E227D2C2272756E6E696E67223A5B226131225D7D');
INSERT INTO "notes" VALUES('session-one','stop:session:2000000000000:',X'74727565');
INSERT INTO "notes" VALUES('session-one','stopped_by:session',X'74727565');
CREATE TABLE period_totals (
  span_ms, start_ms, project, model, fast, region, band, requests,
  input, output, cache_read, cache_write_5m, cache_write_1h, web_searches, first_ms, last_ms,
  PRIMARY KEY (span_ms, start_ms, project, model, fast, region, band)
) WITHOUT ROWID;
INSERT INTO "period_totals" VALUES(900000,1789999200000,1,'claude-haiku-4-5',0,'',0,1,0,250000,0,0,0,0,1790000060000,1790000060000);
INSERT INTO "period_totals" VALUES(900000,1789999200000,1,'claude-sonnet-5',0,'',0,1,1000,100000,10000,2000,500,0,1790000000000,1790000000000);
INSERT INTO "period_totals" VALUES(86400000,1789948800000,1,'claude-haiku-4-5',0,'',0,1,0,250000,0,0,0,0,1790000060000,1790000060000);
INSERT INTO "period_totals" VALUES(86400000,1789948800000,1,'claude-sonnet-5',0,'',0,1,1000,100000,10000,2000,500,0,1790000000000,1790000000000);
CREATE TABLE projects (id INTEGER PRIMARY KEY, folder, path, root DEFAULT '');
INSERT INTO "projects" VALUES(1,'-home-dev-project','/home/dev/project','/home/dev/project');
CREATE TABLE requests (
  id INTEGER PRIMARY KEY, at_ms, session INTEGER, agent, parent, aside, settled, extras,
  model, fast, region, input, output, cache_read, cache_write_5m, cache_write_1h, web_searches
);
INSERT INTO "requests" VALUES(1,1790000000000,1,'','',0,1,NULL,'claude-sonnet-5',0,'',1000,100000,10000,2000,500,0);
INSERT INTO "requests" VALUES(2,1790000060000,1,'a1','',0,1,NULL,'claude-haiku-4-5',0,'',0,250000,0,0,0,0);
CREATE TABLE session_totals (
  session INTEGER, agent, parent, day, model, fast, region, band, requests,
  input, output, cache_read, cache_write_5m, cache_write_1h, web_searches, first_ms, last_ms,
  PRIMARY KEY (session, agent, parent, day, model, fast, region, band)
) WITHOUT ROWID;
INSERT INTO "session_totals" VALUES(1,'','',1789948800000,'claude-sonnet-5',0,'',0,1,1000,100000,10000,2000,500,0,1790000000000,1790000000000);
INSERT INTO "session_totals" VALUES(1,'a1','',1789948800000,'claude-haiku-4-5',0,'',0,1,0,250000,0,0,0,0,1790000060000,1790000060000);
CREATE TABLE sessions (
  id INTEGER PRIMARY KEY, name TEXT UNIQUE, project DEFAULT 0, root DEFAULT '',
  transcript DEFAULT '', seen_ms DEFAULT 0, ended DEFAULT 0,
  reported DEFAULT 0, recorded DEFAULT 0, inherited DEFAULT -1
);
INSERT INTO "sessions" VALUES(1,'session-one',1,'/home/dev/project','/home/dev/.claude/projects/-home-dev-project/session-one.jsonl',1798214518596,1,2500000000000,0,-1);
CREATE TABLE threads (
  session INTEGER, agent, path, requests, latest, latest_ms, latest_prompt, previous_ms,
  wrote_1h, cache_ttl_ms, has_missed, tools,
  PRIMARY KEY (session, agent)
) WITHOUT ROWID;
INSERT INTO "threads" VALUES(1,'','/home/dev/.claude/projects/-home-dev-project/session-one.jsonl',1,1,1790000000000,13500,0,1,300000,0,X'13EE468974E43E41');
INSERT INTO "threads" VALUES(1,'a1','/home/dev/.claude/projects/-home-dev-project/session-one/subagents/agent-a1.jsonl',1,2,1790000060000,0,0,0,0,0,X'3527C469FF4FD226');
CREATE INDEX requests_by_time ON requests (at_ms);
CREATE INDEX requests_by_session ON requests (session, at_ms);
CREATE INDEX copies_by_session ON copies (session);
COMMIT;
