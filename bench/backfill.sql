-- Prints the seconds that :statement takes to fill a new table.  It has no index, whose cost would flatter the ratio.

SET client_min_messages = warning;
DROP TABLE IF EXISTS t;
CREATE TABLE t WITH (autovacuum_enabled = off) AS
SELECT NULL::bigint AS id, :time AS at, n FROM (SELECT generate_series(1, :rows)) numbers(n);
VACUUM ANALYZE t;
CHECKPOINT;

SELECT clock_timestamp() AS started \gset
:statement \g /dev/null
SELECT extract(epoch FROM clock_timestamp() - :'started');

DO $$ BEGIN
	IF EXISTS (SELECT FROM t WHERE id IS NULL) THEN RAISE 'rows were left without an ID'; END IF;
END $$;
