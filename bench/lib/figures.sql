-- Reads the raw figures from standard input.

CREATE TEMP TABLE figures (part text, setting text, subject text, round integer, measure text, value numeric,
	line serial);
\copy figures (part, setting, subject, round, measure, value) FROM pstdin (FORMAT csv, HEADER)

-- Three digits, which is more than the noise leaves.
CREATE FUNCTION pg_temp.brief(value numeric) RETURNS text LANGUAGE sql RETURN CASE
	WHEN value >= 100 OR value = 0 THEN to_char(round(value, least(2 - floor(log(greatest(value, 1)))::int, 0)), 'FM999,999,999,990')
	ELSE round(value, CASE WHEN value >= 10 THEN 1 ELSE 2 END)::text END;

CREATE FUNCTION pg_temp.spread(samples numeric[]) RETURNS text LANGUAGE sql RETURN (
	SELECT format('%s (%s to %s)', pg_temp.brief(p[1]::numeric), pg_temp.brief(p[2]::numeric), pg_temp.brief(p[3]::numeric))
	FROM (SELECT percentile_cont('{0.5, 0.1, 0.9}'::float8[]) WITHIN GROUP (ORDER BY s) FROM unnest(samples) s) AS x (p));
