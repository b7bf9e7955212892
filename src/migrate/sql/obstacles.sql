-- Everything that would stop the statements, or that they would not bring back exactly.
WITH RECURSIVE row_types(rel, type) AS (
	SELECT rel, reltype FROM widened JOIN pg_class c ON c.oid = rel
	UNION
	SELECT rel, coalesce(reltype, objid)
	FROM row_types JOIN pg_depend ON (refclassid, refobjid) = ('pg_type'::regclass, type)
		LEFT JOIN pg_class c ON (classid, objid) = (c.tableoid, c.oid)
	WHERE classid = 'pg_type'::regclass OR relkind IN ('c', 'v')
)
SELECT format('%s %s', pg_describe_object(class, object, part), reason) COLLATE "C" AS obstacle
FROM (
	SELECT 'pg_class'::regclass, rel, num::integer, CASE
		WHEN EXISTS (SELECT FROM partition_keys k WHERE (k.rel, k.num) = (widened.rel, widened.num))
			THEN 'is in the partition key, whose type PostgreSQL cannot change'
		WHEN attinhcount > 1 THEN 'is inherited from several tables'
		WHEN attinhcount = 1 THEN NULL
		WHEN typtype = 'd' THEN format('has the domain %s, which is narrower than bigint', atttypid::regtype)
		WHEN attgenerated <> '' THEN 'is generated as a type narrower than bigint'
		WHEN reloftype <> 0 THEN format('comes from the type %s', reloftype::regtype) END
	FROM widened JOIN pg_class c ON c.oid = rel
	UNION
	SELECT classid, objid, objsubid, format('stores rows of %s', rel::regclass)
	FROM row_types JOIN pg_depend ON (refclassid, refobjid) = ('pg_type'::regclass, type)
		JOIN pg_class c ON (classid, objid) = (c.tableoid, c.oid)
	WHERE relkind IN ('r', 'p', 'm', 'i', 'I')
	UNION
	SELECT class, object, 0, CASE
		WHEN kind IS NULL THEN 'depends on something that must change, and cannot be made again exactly'
		WHEN kind = 'VIEW' AND depth = 100 THEN 'is in or behind a circle of views'
		WHEN EXISTS (SELECT FROM pg_seclabel WHERE (classoid, objoid) = (class, object))
			THEN 'has a security label' END
	FROM replaced
	WHERE NOT EXISTS (SELECT FROM pg_attrdef d WHERE (class, object) = (d.tableoid, d.oid))
	UNION
	SELECT 'pg_class'::regclass, adrelid, adnum, 'is generated from something that must change'
	FROM replaced JOIN pg_attrdef d ON (class, object) = (d.tableoid, d.oid)
	WHERE kind IS NULL
	UNION
	SELECT class, object, 0, format('has privileges that were granted by %s, not by its owner', grantor::regrole)
	FROM replaced JOIN pg_class c ON (class, object) = (c.tableoid, c.oid),
		LATERAL (SELECT relacl UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = c.oid) acls(acl),
		aclexplode(acl)
	WHERE kind IS NOT NULL AND grantor <> relowner
	UNION
	SELECT class, object, 0, format('cannot be made again, as %s lacks CREATE on its schema', maker::regrole)
	FROM replaced JOIN pg_class c ON (class, object) = (c.tableoid, c.oid),
		pg_roles caller, unnest(ARRAY[caller.oid, relowner]) maker
	WHERE kind IS NOT NULL AND rolname = current_user AND NOT rolsuper AND pg_has_role(relowner, 'USAGE')
		AND NOT has_schema_privilege(maker, relnamespace, 'CREATE')
	UNION
	SELECT c.tableoid, rel, 0, CASE
		WHEN pg_is_other_temp_schema(relnamespace) THEN 'belongs to another session'
		WHEN NOT pg_has_role(relowner, 'USAGE') THEN format('belongs to the role %s', relowner::regrole)
		ELSE (SELECT 'belongs to ' || pg_describe_object(refclassid, refobjid, 0) FROM pg_depend
			WHERE (classid, objid, deptype) = (c.tableoid, rel, 'e')) END
	FROM altered JOIN pg_class c ON c.oid = rel
	UNION
	SELECT 'pg_class'::regclass, index, 0, format('has the operator class %I, which does not take a bigint', opcname)
	FROM rebuilt_indexes JOIN pg_index ON indexrelid = index,
		unnest(indkey::smallint[], indclass::oid[]) keys(num, opclass) JOIN pg_opclass o ON o.oid = opclass
	WHERE NOT opcdefault AND opcintype = ANY ('{smallint, integer}'::regtype[])
		AND (rel, num) IN (SELECT rel, num FROM widened)
	UNION
	SELECT k.tableoid, k.oid, 0, 'is attached to an index that is no constraint, which PostgreSQL cannot rebuild'
	FROM rebuilt_indexes JOIN pg_class i ON i.oid = index JOIN pg_constraint k ON (conrelid, conindid) = (rel, index)
	WHERE relispartition AND contype <> 'f' AND conparentid = 0
	UNION
	SELECT 'pg_constraint'::regclass, oid, 0, format('needs REFERENCES on %s to be rebuilt', confrelid::regclass)
	FROM rebuilt_keys, unnest(confkey) referred
	WHERE conparentid = 0 AND NOT has_column_privilege(confrelid, referred, 'REFERENCES')
	UNION
	SELECT 'pg_proc'::regclass, $3, 0, format('must be granted to %s, who can insert', name)
	FROM locked_out
	WHERE NOT has_function_privilege($3, 'EXECUTE WITH GRANT OPTION')
) found(class, object, part, reason)
WHERE reason IS NOT NULL
ORDER BY obstacle
