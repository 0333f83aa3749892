-- A store of format 1. Every later sproxy must read it, so never edit this file.
PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    jid TEXT NOT NULL UNIQUE,
    folder TEXT NOT NULL,   -- the config folder, as JSON
    started REAL NOT NULL,  -- times are seconds since 1970, UTC
    expires REAL,
    ended REAL,
    status TEXT NOT NULL,   -- running, ok, failed or interrupted
    counts TEXT,            -- JSON: results of each status, once the job has ended
    pid INTEGER NOT NULL,
    lock_fd INTEGER NOT NULL,
    request TEXT NOT NULL,  -- JSON: who asked for what
    devices TEXT NOT NULL   -- JSON: the names, in roster order
);
INSERT INTO "jobs" VALUES(1,'20260102030405000123','"/srv/network"',1767323045.0,NULL,1767323046.5,'failed','{"ok":1,"unreachable":1}',4711,5,'{"user":"ops","host":"ci","function":"net.arp","test":false,"read_only":true,"total":2,"target":"r*","tgt_type":"glob","args":[],"kwargs":{}}','["r1","r2"]');
INSERT INTO "jobs" VALUES(2,'20260102030505000456','"/srv/network"',1767323105.0,NULL,NULL,'running',NULL,4712,5,'{"user":"ops","host":"ci","function":"site.push","test":false,"read_only":false,"total":2,"target":"r*","tgt_type":"glob","args":[],"kwargs":{}}','["r1","r2"]');
CREATE TABLE results (
    id INTEGER PRIMARY KEY,   -- jobs.id * 2^32 + order of arrival
    device INTEGER NOT NULL,  -- an index into jobs.devices
    status TEXT NOT NULL,
    ended REAL NOT NULL,
    duration REAL NOT NULL,
    error TEXT,               -- JSON
    value TEXT NOT NULL       -- JSON
);
INSERT INTO "results" VALUES(4294967296,1,'unreachable',1767323045.5,0.5,'"connection refused"','null');
INSERT INTO "results" VALUES(4294967297,0,'ok',1767323046.25,1.25,NULL,'{"out":[],"result":true}');
INSERT INTO "results" VALUES(8589934592,0,'ok',1767323106.0,1.0,NULL,'true');
CREATE INDEX jobs_by_folder ON jobs (folder, started);
CREATE INDEX jobs_by_expiry ON jobs (expires);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('jobs',2);
COMMIT;
