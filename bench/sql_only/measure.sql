-- The time and the WAL of one statement, for each of its IDs.  The first call compiles the session's functions.

SELECT snowflake_next() \gset
SELECT clock_timestamp() AS started, pg_current_wal_insert_lsn() AS lsn \gset
:query \g /dev/null
VALUES ('ns an ID', round(extract(epoch FROM clock_timestamp() - :'started') * 1e9 / :count, 1)),
	('bytes of WAL an ID', round((pg_current_wal_insert_lsn() - :'lsn') / :count, 5));
