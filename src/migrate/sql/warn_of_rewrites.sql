WITH tables AS (SELECT DISTINCT rel, relkind FROM widened JOIN pg_class c ON c.oid = rel)
SELECT warning FROM (
	SELECT 1, format('Table %s (%s with its indexes) is rewritten. Its ACCESS EXCLUSIVE lock stops reads and '
		'writes until the transaction ends.', rel::regclass, pg_size_pretty(pg_total_relation_size(rel)))
	FROM tables
	WHERE relkind = 'r'
	UNION ALL
	SELECT 2, format('These are not rewritten, but have an ACCESS EXCLUSIVE lock until the transaction ends: %s.',
		string_agg(rel::regclass::text, ', ' ORDER BY rel::regclass::text COLLATE "C"))
	FROM locked
	WHERE rel NOT IN (SELECT rel FROM tables WHERE relkind = 'r')
	HAVING count(*) > 0
	UNION ALL
	SELECT 3, format('Foreign table %s is widened only here. Widen the remote table too.', rel::regclass)
	FROM tables
	WHERE relkind = 'f'
	UNION ALL
	SELECT DISTINCT 4, format('Publication %I sends widened columns. Widen them on its subscribers first.', pubname)
	FROM pg_publication_tables p JOIN pg_namespace n ON nspname = schemaname
		JOIN pg_class c ON (relnamespace, relname) = (n.oid, tablename)
	WHERE c.oid IN (SELECT rel FROM tables)
	UNION ALL
	SELECT 5, 'Clients get a bigint where they got a narrower integer. Statements that they have prepared fail '
		'until they prepare them again, or reconnect.'
	WHERE EXISTS (SELECT FROM tables)
	UNION ALL
	SELECT DISTINCT 6, format('Foreign keys of %s have disabled triggers, and come back enabled and checked.',
		tgrelid::regclass)
	FROM rebuilt_keys k JOIN pg_trigger ON tgconstraint = k.oid
	WHERE tgenabled <> 'O'
	UNION ALL
	-- A rough count: a table has its new file and its types, and a constraint its index or triggers.
	SELECT 7, 'This may take more locks than the server has room for. Raise max_locks_per_transaction first.'
	WHERE 4 * (SELECT count(*) FROM locked) + 5 * (SELECT count(DISTINCT object) FROM on_widened)
		> current_setting('max_locks_per_transaction')::bigint * current_setting('max_connections')::bigint
	UNION ALL
	-- bounds.c can judge only a key that begins with the column.
	SELECT 8, format('The partition key of %s uses the new IDs. Check that its partitions take them.', rel::regclass)
	FROM linked JOIN pg_partitioned_table ON partrelid = rel JOIN partition_keys USING (rel, num)
	WHERE partstrat <> 'h' AND partattrs[0] <> num
) warnings(step, warning)
ORDER BY step, warning COLLATE "C"
