-- Compares the servers that bench/fleet has timed, each with the embedded one in the same round.

CREATE TEMP VIEW timings AS SELECT round, subject AS server, measure AS mode, value AS ns FROM figures;

DO $$ BEGIN
	IF EXISTS (SELECT FROM timings WHERE (mode = 'coordinator') <> (server = 'leased')) THEN
		RAISE 'a server was timed in the wrong mode';
	END IF;
END $$;

CREATE TEMP VIEW turns AS SELECT round, server, min(ns) AS ns, sum(ns) AS total FROM timings GROUP BY round, server;

SELECT format('%s takes %s times as long as embedded: median %s ns a row against %s; in total %s times.',
	CASE ours.server WHEN 'leased' THEN 'With a lease, a call' ELSE 'As a check of the noise, a second embedded server' END,
	round(percentile_disc(0.5) WITHIN GROUP (ORDER BY ours.ns / theirs.ns), 3),
	round(percentile_disc(0.5) WITHIN GROUP (ORDER BY ours.ns), 1),
	round(percentile_disc(0.5) WITHIN GROUP (ORDER BY theirs.ns), 1),
	round(sum(ours.total) / sum(theirs.total), 3))
FROM turns ours JOIN turns theirs USING (round)
WHERE theirs.server = 'embedded' AND ours.server <> 'embedded'
GROUP BY ours.server ORDER BY ours.server = 'leased' DESC;
