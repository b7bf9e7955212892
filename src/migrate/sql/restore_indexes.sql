-- What ALTER TABLE forgets when it rebuilds indexes, constraints and statistics objects.
SELECT statement COLLATE "C" FROM (
	SELECT unnest(ARRAY[
		CASE WHEN indisreplident
			THEN format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I', rel::regclass, c.relname) END,
		CASE WHEN indisclustered THEN format('ALTER TABLE %s CLUSTER ON %I', rel::regclass, c.relname) END,
		CASE WHEN c.reltablespace <> root.reltablespace
			THEN format('ALTER INDEX %s SET TABLESPACE %I', index::regclass, spcname) END,
		(SELECT format('ALTER INDEX %s SET (%s)', index::regclass,
				string_agg(format('%I = %L', option_name, option_value), ', '))
			FROM pg_options_to_table(c.reloptions) HAVING count(*) > 0 AND c.relkind = 'i'),
		(SELECT format('ALTER INDEX %s RESET (%s)', index::regclass, string_agg(quote_ident(option_name), ', '))
			FROM pg_options_to_table(root.reloptions)
			WHERE option_name NOT IN (SELECT option_name FROM pg_options_to_table(c.reloptions))
			HAVING count(*) > 0 AND c.relkind = 'i'),
		CASE WHEN coalesce(obj_description(index, 'pg_class'), obj_description(root.oid, 'pg_class')) IS NOT NULL
			THEN format('COMMENT ON INDEX %s IS %L', index::regclass, obj_description(index, 'pg_class')) END])
	FROM rebuilt_indexes JOIN pg_class c ON c.oid = index
		JOIN pg_class root ON root.oid = pg_partition_root(index)
		JOIN pg_database ON datname = current_database()
		JOIN pg_tablespace s ON s.oid = coalesce(nullif(c.reltablespace, 0), dattablespace)
	WHERE c.relispartition
	UNION
	SELECT format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s', index::regclass, attnum, attstattarget)
	FROM rebuilt_indexes JOIN pg_attribute ON attrelid = index
	WHERE attstattarget >= 0
	UNION
	-- An inherited foreign key or NOT NULL comes back under the name of its parent's.
	SELECT format('COMMENT ON CONSTRAINT %I ON %s IS %L', c.conname, c.conrelid::regclass, description)
	FROM on_widened JOIN pg_constraint c ON (class, object) = (c.tableoid, c.oid)
		JOIN pg_description ON (classoid, objoid) = (class, object)
		LEFT JOIN pg_constraint parent ON parent.oid = c.conparentid
	WHERE NOT c.conislocal
		AND (c.contype NOT IN ('f', 'n') OR (c.conname = parent.conname AND parent.conparentid = 0))
	UNION
	SELECT unnest(ARRAY[
		CASE WHEN stxstattarget >= 0 THEN format('ALTER STATISTICS %s SET STATISTICS %s', identity, stxstattarget) END,
		CASE WHEN pg_get_userbyid(stxowner) <> current_user
			THEN format('ALTER STATISTICS %s OWNER TO %s', identity, stxowner::regrole) END])
	FROM on_widened JOIN pg_statistic_ext s ON (class, object) = (s.tableoid, s.oid),
		pg_identify_object(class, object, 0)
) forgotten(statement)
WHERE statement IS NOT NULL
ORDER BY 1
