-- PostgreSQL records no dependencies for a body that is given as a string, so only its text can tell.
WITH bodies AS (
	SELECT p.oid, prosrc, prosrc ~* '\m(int|int2|int4|integer|smallint)\M'
		OR (prorettype || argument_types)::regtype[] && '{smallint, integer}' AS narrow
	FROM user_functions p JOIN pg_language l ON l.oid = prolang
	WHERE lanname NOT IN ('c', 'internal')
),
names(rel, pattern) AS MATERIALIZED (
	SELECT oid, '(?<!\w)' || regexp_replace(relname, '\W', '\\\&', 'g') || '(?!\w)' FROM pg_class
	WHERE oid IN (SELECT rel FROM widened WHERE attinhcount = 0 UNION SELECT object FROM replaced WHERE kind = 'VIEW'
		UNION SELECT sequence FROM old_sequences)
)
SELECT warning COLLATE "C" FROM (
	SELECT format('Function %s names the sequence or calls lastval().', oid::regprocedure)
	FROM bodies, old_sequences JOIN names ON rel = sequence
	WHERE prosrc ~* pattern OR prosrc ~* '\mlastval\s*\('
	UNION
	SELECT format('Function %s names a widened table or view, and has a narrow integer, which no ID may go into.',
		oid::regprocedure)
	FROM bodies, names
	WHERE narrow AND prosrc ~* pattern AND rel NOT IN (TABLE old_sequences)
) warnings(warning)
ORDER BY 1
