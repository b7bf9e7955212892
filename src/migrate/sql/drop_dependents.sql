SELECT statement FROM (
	SELECT 1, CASE kind
		WHEN 'DEFAULT' THEN format('ALTER TABLE ONLY %s ALTER COLUMN %I DROP DEFAULT', host::regclass, own_name)
		WHEN 'CONSTRAINT' THEN format('ALTER TABLE %s DROP CONSTRAINT %I', host::regclass, own_name)
		ELSE format('DROP %s %s', kind, name) END
	FROM replaced
	WHERE kind NOT IN ('VIEW', 'SEQUENCE') AND NOT inherited
	UNION ALL
	SELECT 2, 'DROP VIEW ' || string_agg(name, ', ' ORDER BY name COLLATE "C")
	FROM replaced
	WHERE kind = 'VIEW'
	HAVING count(*) > 0
) steps(step, statement)
ORDER BY step, statement COLLATE "C"
