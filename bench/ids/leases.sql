-- Fills idgen_leases, as if so many servers had made keys here, each under a machine ID of its own.

SELECT snowflake_next() \gset
INSERT INTO idgen_leases (machine_id, holder, label, layout, valid_from, valid_until, holder_term, layout_term, kind)
SELECT (machine_id + n) % 1023, concat_ws('-', left(md5('a' || n), 16), left(md5('b' || n), 16), left(md5('c' || n), 16)),
	'server ' || n, layout, valid_from, valid_until, holder_term, layout_term, kind
FROM idgen_leases, generate_series(1, :rows - 1) n ORDER BY random();
SELECT snowflake_next() \gset
VACUUM ANALYZE;
