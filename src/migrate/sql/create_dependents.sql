-- Each statement, what it makes, and whether that may have trouble with a bigint where it had an integer.
SELECT statement, pg_describe_object(class, object, 0),
	statement ~ '\)::(integer|smallint)\M' OR EXISTS (
		SELECT FROM dependencies d JOIN pg_proc p ON (refclassid, refobjid) = (p.tableoid, p.oid)
		WHERE (d.class, d.object) = (replaced.class, replaced.object)
			AND proargtypes::regtype[] && '{smallint, integer}')
FROM replaced, LATERAL (
	SELECT format('CREATE VIEW %s%s AS%s', name,
		(SELECT ' WITH (' || string_agg(format('%I = %L', option_name, option_value), ', ') || ')'
			FROM pg_options_to_table(reloptions)),
		E'\n' || rtrim(pg_get_viewdef(oid), ';'))
	FROM pg_class WHERE kind = 'VIEW' AND oid = object
	UNION ALL
	SELECT pg_get_triggerdef(object) WHERE kind = 'TRIGGER' AND NOT inherited
	UNION ALL
	SELECT rtrim(pg_get_ruledef(object), ';') WHERE kind = 'RULE'
	UNION ALL
	SELECT format('ALTER TABLE %s ADD CONSTRAINT %I ', host::regclass, own_name) || pg_get_constraintdef(object)
	WHERE kind = 'CONSTRAINT'
	UNION ALL
	SELECT format('CREATE POLICY %s AS %s FOR %s TO %s%s%s', name,
		CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
		CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE'
			WHEN '*' THEN 'ALL' END,
		CASE polroles WHEN '{0}' THEN 'PUBLIC' ELSE array_to_string(polroles::regrole[], ', ') END,
		' USING (' || pg_get_expr(polqual, polrelid) || ')',
		' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
	FROM pg_policy WHERE kind = 'POLICY' AND oid = object
	UNION ALL
	SELECT format('ALTER TABLE ONLY %s ALTER COLUMN %I SET DEFAULT %s', host::regclass, own_name,
		pg_get_expr(adbin, adrelid))
	FROM pg_attrdef WHERE kind = 'DEFAULT' AND oid = object AND (adrelid, adnum) NOT IN (SELECT rel, num FROM target)
) made(statement)
ORDER BY kind <> 'VIEW', depth, name COLLATE "C"
