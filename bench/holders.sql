-- Sums up what holders.c has printed, on the coordinator.

CREATE TEMP TABLE requests (holder text, is_renewal boolean, machine_id integer, began_ms numeric, ended_ms numeric,
	failures integer, last_error text);
\copy requests FROM pstdin

CREATE TEMP VIEW renewals AS
SELECT count(*), sum(failures) AS failures, max(ms),
	percentile_disc(0.5) WITHIN GROUP (ORDER BY ms) AS median, percentile_disc(0.99) WITHIN GROUP (ORDER BY ms) AS p99
FROM requests, LATERAL (SELECT round(ended_ms - began_ms, 1) AS ms) duration WHERE is_renewal;

SELECT format('All have leases after %s s, with %s failed attempts.',
	round(max(ended_ms) / 1000, 2), sum(failures))
FROM requests WHERE NOT is_renewal;
SELECT format('%s renewals, with %s failed attempts: median %s ms, 99th percentile %s ms, longest %s ms.',
	count, failures, median, p99, max)
FROM renewals;
SELECT format('%s calls got through after the error: %s', count(*), regexp_replace(last_error, '^.*? failed: ', ''))
FROM requests WHERE failures > 0 GROUP BY last_error ORDER BY count(*) DESC LIMIT 5;
SELECT format('idgen_leases has %s rows in %s.', count(*), pg_size_pretty(pg_total_relation_size('idgen_catalog.leases')))
FROM idgen_leases;

-- The holders' own account must agree with the coordinator's.
SELECT count(DISTINCT machine_id) AS machine_ids,
	count(DISTINCT machine_id) = :holders AND count(DISTINCT (holder, machine_id)) = :holders
		AND every((holder, machine_id) IN
			(SELECT holder, machine_id FROM idgen_leases WHERE kind = 'lease' AND expires_at > now())) AS is_sound
FROM requests \gset
\if :is_sound
\echo The :holders holders have kept :machine_ids distinct machine IDs.
\else
DO $$ BEGIN RAISE 'not every holder has kept a machine ID of its own'; END $$;
\endif
