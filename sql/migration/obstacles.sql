-- What the catalogs show would stop a change, or would not come back exactly.

CREATE FUNCTION idgen_catalog.column_obstacles(change idgen_catalog.change)
RETURNS TABLE (class oid, object oid, part integer, reason text) LANGUAGE sql STABLE AS $$
	WITH RECURSIVE row_types(rel, type) AS (
		SELECT rel, reltype FROM unnest(change.widened) JOIN pg_class c ON c.oid = rel WHERE change.copied = '{}'
		UNION
		SELECT rel, coalesce(reltype, objid)
		FROM row_types JOIN pg_depend ON (refclassid, refobjid) = ('pg_type'::regclass, type)
			LEFT JOIN pg_class c ON (classid, objid) = (c.tableoid, c.oid)
		WHERE classid = 'pg_type'::regclass OR relkind IN ('c', 'v')
	)
	SELECT c.tableoid, rel, num::integer, CASE
		-- A partition key's columns have this dependency, also inside an expression.
		WHEN change.copied = '{}' AND EXISTS (SELECT FROM pg_depend
				WHERE (classid, objid, objsubid, refobjid, deptype) = (c.tableoid, rel, num, rel, 'i'))
			THEN 'is in the partition key, whose type only pg_idgen migrate can change'
		WHEN change.copied = '{}' AND attinhcount > 1 THEN 'is inherited from several tables'
		WHEN attinhcount > 0 THEN NULL
		WHEN typtype = 'd' THEN format('has the domain %s, which is narrower than bigint', type::regtype)
		WHEN change.copied = '{}' AND attgenerated <> '' THEN 'is generated as a type narrower than bigint'
		WHEN reloftype <> 0 THEN format('comes from the type %s', reloftype::regtype) END
	FROM unnest(change.widened) JOIN idgen_catalog.columns() USING (rel, num) JOIN pg_class c ON c.oid = rel
	UNION
	SELECT classid, objid, objsubid, format('stores rows of %s', rel::regclass)
	FROM row_types JOIN pg_depend ON (refclassid, refobjid) = ('pg_type'::regclass, type)
		JOIN pg_class c ON (classid, objid) = (c.tableoid, c.oid)
	WHERE relkind IN ('r', 'p', 'm', 'i', 'I')
$$;
COMMENT ON FUNCTION idgen_catalog.column_obstacles IS 'why columns cannot be widened';

CREATE FUNCTION idgen_catalog.dependent_obstacles(change idgen_catalog.change)
RETURNS TABLE (class oid, object oid, part integer, reason text) LANGUAGE sql STABLE AS $$
	SELECT class, object, 0, CASE
		WHEN kind IS NULL THEN 'depends on something that must change, and cannot be made again exactly'
		-- dependents() stops at 100, and the views of a circle end on either side of that.
		WHEN kind ~ 'VIEW|ROUTINE' AND depth >= 99 THEN 'is in or behind a circle of views'
		WHEN EXISTS (SELECT FROM pg_seclabel WHERE (classoid, objoid) = (class, object)) THEN 'has a security label' END
	FROM unnest(change.remade)
	UNION
	SELECT 'pg_class'::regclass, host, adnum,
		'is generated from something that must change, so only pg_idgen migrate can carry it'
	FROM unnest(change.remade) JOIN pg_attrdef d ON d.oid = object
	WHERE kind = 'GENERATED' AND NOT prebuilt
	UNION
	SELECT class, object, 0, format('has privileges that were granted by %s, not by its owner', grantor::regrole)
	FROM idgen_catalog.owned_things(change),
		LATERAL (SELECT acl UNION ALL SELECT attacl FROM pg_attribute
			WHERE (class, object) = ('pg_class'::regclass, attrelid)) acls(list),
		aclexplode(list)
	WHERE grantor <> owner
$$;
COMMENT ON FUNCTION idgen_catalog.dependent_obstacles IS 'why dependents cannot be made again';

CREATE FUNCTION idgen_catalog.privilege_obstacles(change idgen_catalog.change, generator oid)
RETURNS TABLE (class oid, object oid, part integer, reason text) LANGUAGE sql STABLE AS $$
	WITH things(class, object, schema, owner, is_made) AS (
		SELECT class, object, schema, owner, true FROM idgen_catalog.owned_things(change)
		UNION
		SELECT c.tableoid, c.oid, relnamespace, relowner, false FROM pg_class c
		WHERE c.oid IN (SELECT idgen_catalog.altered_relations(change))
		UNION
		SELECT p.tableoid, p.oid, 0, pubowner, false
		FROM unnest(change.remade) JOIN pg_publication_rel r ON (class, object) = (r.tableoid, r.oid)
			JOIN pg_publication p ON p.oid = prpubid
	),
	makers(class, object, schema, maker) AS (
		SELECT class, object, schema, unnest(ARRAY[caller.oid, owner])
		FROM (SELECT class, object, schema, owner FROM things WHERE is_made
			UNION ALL
			SELECT class, object, relnamespace, relowner FROM unnest(change.remade) JOIN pg_class c ON kind = 'INDEX'
				AND c.oid = object
		) made, pg_roles caller
		WHERE rolname = current_user AND NOT rolsuper AND pg_has_role(owner, 'USAGE')
	)
	SELECT class, object, 0, CASE
		WHEN pg_is_other_temp_schema(schema) THEN 'belongs to another session'
		WHEN NOT pg_has_role(owner, 'USAGE') THEN format('belongs to the role %s', owner::regrole)
		ELSE (SELECT 'belongs to ' || pg_describe_object(refclassid, refobjid, 0) FROM pg_depend
			WHERE (classid, objid, deptype) = (class, object, 'e')) END
	FROM things
	UNION
	SELECT 'pg_namespace'::regclass, schema, 0, format('must grant CREATE to %s, so that objects can be made again',
		maker::regrole)
	FROM makers WHERE NOT has_schema_privilege(maker, schema, 'CREATE')
	UNION
	SELECT class, object, 0, format('needs REFERENCES on %s to be made again', confrelid::regclass)
	FROM unnest(change.remade) JOIN pg_constraint k ON kind = 'FOREIGN KEY' AND k.oid = object, unnest(confkey) referred
	WHERE conparentid = 0 AND NOT has_column_privilege(confrelid, referred, 'REFERENCES')
	UNION
	SELECT class, object, 0, format('needs EXECUTE on %s to be made again', tgfoid::regprocedure)
	FROM unnest(change.remade) JOIN pg_trigger t ON kind = 'TRIGGER' AND t.oid = object
	WHERE NOT has_function_privilege(tgfoid, 'EXECUTE')
	UNION
	SELECT class, object, 0, format('needs USAGE on the language %I to be made again', lanname)
	FROM unnest(change.remade) JOIN pg_proc p ON kind = 'ROUTINE' AND p.oid = object
		JOIN pg_language l ON l.oid = prolang
	WHERE NOT (lanpltrusted AND has_language_privilege(prolang, 'USAGE') AND NOT proleakproof)
		AND current_setting('is_superuser') = 'off'
	UNION
	SELECT 'pg_proc'::regclass, routine, 0,
		format('must be granted to %s, who can insert', idgen_catalog.role_name(role))
	FROM idgen_catalog.inserters_without_execute(change, generator)
	WHERE NOT has_function_privilege(routine, 'EXECUTE WITH GRANT OPTION')
$$;
COMMENT ON FUNCTION idgen_catalog.privilege_obstacles IS 'what the caller may not do';

-- In PL/pgSQL, so that a migration of many tables plans the query only once.
CREATE FUNCTION idgen_catalog.obstacles(change idgen_catalog.change, generator oid DEFAULT NULL) RETURNS SETOF text
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
	RETURN QUERY
		SELECT format('%s %s', pg_describe_object(class, object, part), reason) COLLATE "C"
		FROM (
			SELECT * FROM idgen_catalog.column_obstacles(change)
			UNION
			SELECT * FROM idgen_catalog.dependent_obstacles(change)
			UNION
			SELECT * FROM idgen_catalog.privilege_obstacles(change, generator)
		) reasons
		WHERE reason IS NOT NULL
		ORDER BY 1;
END $$;
COMMENT ON FUNCTION idgen_catalog.obstacles IS 'a sentence for each thing in the catalogs that stops a change';
