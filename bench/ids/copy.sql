-- Times the loading of a file into a new table with the given kind of key.  If "is_staged", the rows get their IDs on
-- the way, as the manual advises.

CREATE TABLE t (id :key PRIMARY KEY, n integer);
COPY (SELECT generate_series(1, :rows)) TO :'file';
CHECKPOINT;

SELECT clock_timestamp() AS started, pg_current_wal_insert_lsn() AS lsn \gset
\if :is_staged
	CREATE TEMP TABLE staging (n integer);
	COPY staging FROM :'file';
	COPY (SELECT snowflake_next(), * FROM staging) TO :'file';
	COPY t (id, n) FROM :'file';
\else
	COPY t (n) FROM :'file';
\endif
VALUES ('ns a row', round(extract(epoch FROM clock_timestamp() - :'started') * 1e9 / :rows, 1)),
	('WAL bytes', pg_current_wal_insert_lsn() - :'lsn');

DROP TABLE t;
