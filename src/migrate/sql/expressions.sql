-- For each expression that ALTER TABLE will parse anew, a query that parses it as if the columns were wide already.
SELECT format('SELECT %s FROM (SELECT %s FROM %s) %I', pg_get_expr(tree, c.oid),
		(SELECT string_agg(format('%I%s', attname, CASE WHEN (rel, num) IN (SELECT rel, num FROM widened)
			THEN '::bigint' END), ', ') FROM columns WHERE rel = c.oid),
		c.oid::regclass, relname),
	pg_describe_object(class, object, 0) COLLATE "C"
FROM (
	SELECT tableoid, oid, conrelid, conbin FROM pg_constraint
	WHERE coninhcount = 0 AND (tableoid, oid) IN (SELECT class, object FROM on_widened)
	UNION ALL
	SELECT tableoid, oid, stxrelid, stxexprs FROM pg_statistic_ext
	WHERE (tableoid, oid) IN (SELECT class, object FROM on_widened)
	UNION ALL
	SELECT 'pg_class'::regclass, index, rel, tree
	FROM rebuilt_indexes JOIN pg_index ON indexrelid = index JOIN pg_class i ON i.oid = index,
		LATERAL (VALUES (indexprs), (indpred)) trees(tree)
	WHERE NOT relispartition
) expressions(class, object, host, tree) JOIN pg_class c ON c.oid = host
WHERE tree IS NOT NULL
ORDER BY 2
