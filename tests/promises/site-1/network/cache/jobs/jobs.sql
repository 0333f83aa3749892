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
INSERT INTO "jobs" VALUES(1,'20270101054135702324','"/srv/network"',1.79878209570646333697e+09,NULL,1.79878209617225885393e+09,'ok','{"ok":4}',12763,7,'{"user":"ops","host":"ci","function":"grains.get","test":false,"read_only":true,"total":4,"target":"*","tgt_type":"glob","args":["serial"],"kwargs":{}}','["router1","router2","switch1","router3"]');
INSERT INTO "jobs" VALUES(2,'20270101054136272968','"/srv/network"',1.79878209627528667449e+09,NULL,1.798782096855006218e+09,'ok','{"ok":4}',12792,7,'{"user":"ops","host":"ci","function":"snapshot.save","test":false,"read_only":true,"total":4,"target":"*","tgt_type":"glob","args":["before"],"kwargs":{}}','["router1","router2","switch1","router3"]');
INSERT INTO "jobs" VALUES(3,'20270101054136945684','"/srv/network"',1.79878209694900465008e+09,NULL,1.7987820975588269234e+09,'ok','{"ok":3}',12848,7,'{"user":"ops","host":"ci","function":"net.load_template","test":false,"read_only":false,"total":3,"target":"router1,switch1,router3","tgt_type":"list","args":["salt://ntp.j2"],"kwargs":{}}','["router1","switch1","router3"]');
INSERT INTO "jobs" VALUES(4,'20270101054137657628','"/srv/network"',1.79878209766094899176e+09,NULL,1.79878209826686954499e+09,'ok','{"ok":1}',12911,7,'{"user":"ops","host":"ci","function":"net.load_config","test":false,"read_only":false,"total":1,"target":"router2","tgt_type":"glob","args":[],"kwargs":{"text":"snmp-server community hush-hush RO"}}','["router2"]');
INSERT INTO "jobs" VALUES(5,'20270101054138711459','"/srv/network"',1.79878209871666145322e+09,NULL,1.79878209914063906665e+09,'ok','{"ok":1}',12965,7,'{"user":"ops","host":"ci","function":"net.load_config","test":false,"read_only":false,"total":1,"target":"router1","tgt_type":"glob","args":[],"kwargs":{"text":"ntp server 192.0.2.88","commit_in":"24h"}}','["router1"]');
CREATE TABLE results (
    id INTEGER PRIMARY KEY,   -- jobs.id * 2^32 + order of arrival
    device INTEGER NOT NULL,  -- an index into jobs.devices
    status TEXT NOT NULL,
    ended REAL NOT NULL,
    duration REAL NOT NULL,
    error TEXT,               -- JSON
    value TEXT NOT NULL       -- JSON
);
INSERT INTO "results" VALUES(4294967296,1,'ok',1.79878209600633907319e+09,2.84829930999876523856e-01,NULL,'"LAB00000R2"');
INSERT INTO "results" VALUES(4294967297,0,'ok',1.79878209600673818592e+09,2.90153160000045318156e-01,NULL,'"LAB00000R1"');
INSERT INTO "results" VALUES(4294967298,3,'ok',1.79878209616143965718e+09,4.40997793000860838219e-01,NULL,'"LAB00000R3"');
INSERT INTO "results" VALUES(4294967299,2,'ok',1.79878209616357469559e+09,4.4324161500026093563e-01,NULL,'"LAB00000S1"');
INSERT INTO "results" VALUES(8589934592,1,'ok',1.79878209682820439335e+09,5.39694187999884888995e-01,NULL,'{"result":true,"comment":"Saved.","path":"/srv/network/cache/snapshots/FOLDER/before/router2.json","items":{"interfaces":6,"addresses":5,"bgp":2,"lldp":2,"routes":8}}');
INSERT INTO "results" VALUES(8589934593,0,'ok',1.79878209683217048643e+09,5.44620444999964092858e-01,NULL,'{"result":true,"comment":"Saved.","path":"/srv/network/cache/snapshots/FOLDER/before/router1.json","items":{"interfaces":6,"addresses":5,"bgp":2,"lldp":3,"routes":8}}');
INSERT INTO "results" VALUES(8589934594,2,'ok',1.79878209683800101281e+09,5.50901187999443209264e-01,NULL,'{"result":true,"comment":"Saved.","path":"/srv/network/cache/snapshots/FOLDER/before/switch1.json","items":{"interfaces":6,"addresses":2,"bgp":0,"lldp":1,"routes":3}}');
INSERT INTO "results" VALUES(8589934595,3,'ok',1.79878209684557843206e+09,5.59553067000706505496e-01,NULL,'{"result":true,"comment":"Saved.","path":"/srv/network/cache/snapshots/FOLDER/before/router3.json","items":{"interfaces":11,"addresses":5,"bgp":2,"lldp":2,"routes":8}}');
INSERT INTO "results" VALUES(12884901888,0,'ok',1.79878209747352313992e+09,5.1353680499960319139e-01,NULL,'{"result":true,"comment":"","already_configured":false,"loaded_config":"","diff":"+ntp server 192.0.2.77","diff_kind":"observed"}');
INSERT INTO "results" VALUES(12884901889,2,'ok',1.79878209754856300357e+09,5.78552308999860542826e-01,NULL,'{"result":true,"comment":"","already_configured":false,"loaded_config":"","diff":"[edit system ntp]\n+   server 192.0.2.77;","diff_kind":"device"}');
INSERT INTO "results" VALUES(12884901890,1,'ok',1.79878209754950070379e+09,5.81526855000447540078e-01,NULL,'{"result":true,"comment":"","already_configured":false,"loaded_config":"","diff":"@@ -6,6 +6,7 @@\n dns domain example.com\n !\n ntp server 192.0.2.250\n+ntp server 192.0.2.77\n !\n snmp-server contact noc@example.com\n snmp-server location lon","diff_kind":"device"}');
INSERT INTO "results" VALUES(17179869184,0,'ok',1.79878209825200223925e+09,5.80215769999995245598e-01,NULL,'{"result":true,"comment":"","already_configured":false,"loaded_config":"","diff":"+snmp-server community hush-hush RO","diff_kind":"observed"}');
INSERT INTO "results" VALUES(21474836480,0,'ok',1.79878209913036227231e+09,3.95814892999624134972e-01,NULL,'{"result":true,"comment":"Nothing is changed yet. The commit is scheduled for 2027-01-02T05:41:38+00:00; cancel it with net.cancel_commit 8c7876e82165","already_configured":false,"loaded_config":"","diff":"+ntp server 192.0.2.88","diff_kind":"computed","commit_id":"8c7876e82165","commit_at":"2027-01-02T05:41:38+00:00"}');
CREATE INDEX jobs_by_folder ON jobs (folder, started);
CREATE INDEX jobs_by_expiry ON jobs (expires);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('jobs',5);
COMMIT;
