-- Reads the raw figures from standard input.

CREATE TEMP TABLE figures (part text, setting text, subject text, round integer, measure text, value numeric,
	line serial);
\copy figures (part, setting, subject, round, measure, value) FROM pstdin (FORMAT csv, HEADER)

-- Three digits, which is more than the noise leaves.
CREATE FUNCTION pg_temp.brief(value numeric) RETURNS text LANGUAGE sql RETURN CASE
	WHEN value >= 100 OR value = 0 THEN to_char(round(value, least(2 - floor(log(greatest(value, 1)))::int, 0)), 'FM999,999,999,990')
	ELSE round(value, CASE WHEN value >= 10 THEN 1 ELSE 2 END)::text END;
