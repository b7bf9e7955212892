-- Times one INSERT and its commit, into a new table with the given kind of key.

CREATE TABLE t (id :key PRIMARY KEY, n integer);
CHECKPOINT;

SELECT clock_timestamp() AS started, pg_current_wal_insert_lsn() AS lsn \gset
INSERT INTO t (n) SELECT generate_series(1, :rows);
VALUES ('ns a row', round(extract(epoch FROM clock_timestamp() - :'started') * 1e9 / :rows, 1)),
	('WAL bytes', pg_current_wal_insert_lsn() - :'lsn'),
	('index bytes', pg_relation_size('t_pkey'));

DROP TABLE t;
