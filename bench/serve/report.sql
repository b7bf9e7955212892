-- The figures of bench/http, and their ratios within each round.

SELECT setting, subject, measure, pg_temp.spread(array_agg(value)) AS "median (10th to 90th percentile)"
FROM figures
WHERE CASE measure
	WHEN 'requests' THEN setting = 'memory'
	WHEN 'failures' THEN false
	WHEN 'requests a second' THEN setting NOT LIKE '%batches%'
	WHEN 'IDs a second' THEN setting LIKE '%batches%'
	ELSE true END
GROUP BY 1, 2, 3 ORDER BY min(min(line)) OVER (PARTITION BY setting), subject, min(line);

SELECT t.setting, t.measure, t.baseline AS against,
	pg_temp.spread(array_agg(f.value / coalesce(b.value, 4096000))) AS ratio
FROM (VALUES
	(1, 'one ID', 'requests a second', 'constant'),
	(2, 'one ID', 'requests a second', 'Node.js'),
	(3, 'batches of 1,000', 'IDs a second', 'the layout''s limit'),
	(4, 'paced, one ID', '99th percentile in us', 'constant')) AS t (place, setting, measure, baseline)
JOIN figures f ON (f.setting, f.measure, f.subject) = (t.setting, t.measure, 'time')
LEFT JOIN figures b ON (b.setting, b.measure, b.round, b.subject) = (f.setting, f.measure, f.round, t.baseline)
GROUP BY t.place, 1, 2, 3 ORDER BY t.place;
