-- The figures of bench/portable, and their ratios within each round.

SELECT setting, subject, measure, pg_temp.spread(array_agg(value)) AS "median (10th to 90th percentile)"
FROM figures WHERE measure = 'rows a second' OR measure = 'ns an ID' AND setting LIKE 'in bulk%'
GROUP BY 1, 2, 3 ORDER BY min(min(line)) OVER (PARTITION BY setting), subject;

SELECT setting, subject, trim_scale(round(avg(value), 4)) AS "bytes of WAL an ID"
FROM figures WHERE measure = 'bytes of WAL an ID' AND subject NOT LIKE '%recipe%'
GROUP BY 1, 2 ORDER BY min(min(line)) OVER (PARTITION BY setting), subject;

SELECT f.setting, f.measure, b.subject AS against, pg_temp.spread(array_agg(f.value / b.value)) AS ratio
FROM (VALUES
	('in bulk', 'ns an ID', 'nextval(''plain'')'),
	('in bulk', 'ns an ID', 'usual_recipe()'),
	('in bulk', 'ns an ID', 'tuned_recipe()'),
	('%client%', 'rows a second', 'serials')) AS t (setting, measure, baseline)
JOIN figures f ON f.setting LIKE t.setting AND f.measure = t.measure AND f.subject LIKE 'snowflake%'
JOIN figures b ON (b.setting, b.measure, b.round, b.subject) = (f.setting, f.measure, f.round, t.baseline)
GROUP BY 1, 2, 3 ORDER BY min(b.line);
