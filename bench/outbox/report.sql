-- The figures of bench/watermark: medians, with the 10th and 90th percentile.  A ratio is taken within each round.

SELECT f.part, f.setting, f.subject, f.measure, pg_temp.spread(array_agg(f.value)) AS figure,
	(SELECT string_agg(round(p::numeric, 3)::text, ' / ') FROM unnest(percentile_cont('{0.5, 0.1, 0.9}'::float8[])
		WITHIN GROUP (ORDER BY f.value / nullif(base.value, 0))) p) AS "ratio to the baseline"
FROM figures f
LEFT JOIN figures base ON (base.part, base.setting, base.round, base.measure) = (f.part, f.setting, f.round, f.measure)
	AND base.subject IN ('baseline', 'SELECT 1', 'xid8') AND base.subject <> f.subject
GROUP BY f.part, f.setting, f.subject, f.measure
ORDER BY min(f.line);
