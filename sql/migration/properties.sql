-- Gives what was made again its owner, privileges, comments and state.

CREATE FUNCTION idgen_catalog.new_name(thing idgen_catalog.dependent, change idgen_catalog.change) RETURNS text
LANGUAGE sql STABLE AS $$
	SELECT CASE WHEN thing.kind <> 'ROUTINE' THEN thing.name ELSE (
		SELECT format('%s.%I(%s)', pronamespace::regnamespace, proname, (
			SELECT string_agg(CASE WHEN name = ANY (idgen_catalog.widened_arguments(thing.object, change))
				THEN regexp_replace(type::regtype::text, '^\w+', 'bigint') ELSE type::regtype::text END, ', '
					ORDER BY place)
			FROM unnest(proargnames, coalesce(proallargtypes, proargtypes::oid[]), proargmodes)
				WITH ORDINALITY arguments(name, type, mode, place)
			WHERE coalesce(mode, 'i') IN ('i', 'b', 'v')))
		FROM pg_proc WHERE oid = thing.object) END
$$;
COMMENT ON FUNCTION idgen_catalog.new_name IS 'a dependent''s name afterwards, which for a routine has its new types';

CREATE FUNCTION idgen_catalog.owned_things(change idgen_catalog.change)
RETURNS TABLE (class oid, object oid, kind text, name text, prebuilt boolean, schema oid, owner oid, acl aclitem[],
	acl_type "char")
LANGUAGE sql STABLE AS $$
	SELECT class, object, kind, idgen_catalog.new_name(thing, change), prebuilt,
		coalesce(relnamespace, pronamespace, stxnamespace), coalesce(relowner, proowner, stxowner),
			coalesce(relacl, proacl),
		CASE kind WHEN 'SEQUENCE' THEN 's' WHEN 'ROUTINE' THEN 'f' WHEN 'STATISTICS' THEN NULL ELSE 'r' END::"char"
	FROM unnest(change.remade) thing
		LEFT JOIN pg_class c ON (class, object) = (c.tableoid, c.oid)
		LEFT JOIN pg_proc p ON (class, object) = (p.tableoid, p.oid)
		LEFT JOIN pg_statistic_ext s ON (class, object) = (s.tableoid, s.oid)
	WHERE kind IN ('TABLE', 'VIEW', 'MATERIALIZED VIEW', 'SEQUENCE', 'ROUTINE', 'STATISTICS')
$$;
COMMENT ON FUNCTION idgen_catalog.owned_things IS 'the dependents that have an owner and privileges of their own';

CREATE FUNCTION idgen_catalog.role_name(role oid) RETURNS text LANGUAGE sql STABLE AS $$
	SELECT CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END
$$;
COMMENT ON FUNCTION idgen_catalog.role_name IS 'a role as GRANT takes it';

CREATE FUNCTION idgen_catalog.default_grantees() RETURNS oid[] LANGUAGE sql STABLE AS $$
	SELECT array_agg(DISTINCT coalesce(grantee, 0)) FROM pg_default_acl LEFT JOIN aclexplode(defaclacl) ON true
	WHERE pg_get_userbyid(defaclrole) = current_user
$$;
COMMENT ON FUNCTION idgen_catalog.default_grantees IS 'whom ALTER DEFAULT PRIVILEGES lets into what the caller creates';

CREATE FUNCTION idgen_catalog.privilege_statements(change idgen_catalog.change) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
	WITH things AS MATERIALIZED (
		SELECT *, CASE kind WHEN 'ROUTINE' THEN 'ROUTINE ' ELSE '' END || name AS target,
			acl_type IS NOT NULL AND (acl IS NOT NULL OR idgen_catalog.default_grantees() IS NOT NULL) AS regranted
		FROM idgen_catalog.owned_things(change)
	)
	SELECT statement FROM (
		SELECT name, 1, 0, format('ALTER %s %s OWNER TO %s', kind, name, owner::regrole)
		FROM things
		WHERE pg_get_userbyid(owner) <> current_user AND NOT prebuilt
		UNION ALL
		SELECT name, 2, 0, format('REVOKE ALL ON %s FROM %s', target, (
			SELECT string_agg(DISTINCT idgen_catalog.role_name(role), ', ')
			FROM unnest(idgen_catalog.default_grantees() || ARRAY[0::oid, owner]) role))
		FROM things
		WHERE regranted
		UNION ALL
		SELECT name, 3 + attnum, min(place), format('GRANT %s ON %s TO %s%s',
			CASE WHEN count(*) = all_count THEN 'ALL' ELSE string_agg(privilege_type || column_list, ', '
				ORDER BY place) END,
			target, idgen_catalog.role_name(role), CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
		FROM (
			SELECT name, target, 0, '', coalesce(acl, acldefault(acl_type, owner)),
				(SELECT count(DISTINCT privilege_type) FROM aclexplode(acldefault(acl_type, owner)))
			FROM things WHERE regranted
			UNION ALL
			SELECT name, target, attnum, format(' (%I)', attname), attacl, NULL
			FROM things JOIN pg_attribute ON (class, object) = ('pg_class'::regclass, attrelid) WHERE NOT attisdropped
		) acls(name, target, attnum, column_list, acl, all_count),
			aclexplode(acl) WITH ORDINALITY privileges(grantor, role, privilege_type, is_grantable, place)
		GROUP BY name, target, attnum, role, is_grantable, all_count
	) steps(name, step, place, statement)
	ORDER BY name COLLATE "C", step, place
$$;
COMMENT ON FUNCTION idgen_catalog.privilege_statements IS 'restores owners and grants, in their old order';

CREATE FUNCTION idgen_catalog.comment_statements(change idgen_catalog.change)
RETURNS TABLE (thing idgen_catalog.dependent, statement text) LANGUAGE sql STABLE AS $$
	SELECT thing, format('COMMENT ON %s %s IS %L',
		CASE WHEN objsubid > 0 THEN 'COLUMN' WHEN classoid = 'pg_constraint'::regclass THEN 'CONSTRAINT' ELSE kind END,
		CASE kind WHEN 'ROUTINE' THEN idgen_catalog.new_name(thing, change)
			ELSE (pg_identify_object(classoid, objoid, objsubid)).identity END,
		description) COLLATE "C"
	FROM unnest(change.remade) thing, LATERAL (
		SELECT class, object
		UNION ALL
		SELECT tableoid, oid FROM pg_constraint WHERE kind = 'INDEX' AND (conrelid, conindid) = (host, object)
			AND contype <> 'f'
	) parts(class, object) JOIN pg_description ON (classoid, objoid) = (parts.class, parts.object)
	ORDER BY 2
$$;
COMMENT ON FUNCTION idgen_catalog.comment_statements IS 'restores comments';

CREATE FUNCTION idgen_catalog.column_settings(rel oid) RETURNS SETOF text LANGUAGE sql STABLE AS $$
	SELECT format('ALTER TABLE ONLY %s ALTER COLUMN %I SET %s', rel::regclass, attname, setting)
	FROM pg_attribute JOIN pg_type t ON t.oid = atttypid, unnest(ARRAY[
		'STORAGE ' || CASE nullif(attstorage, typstorage) WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL'
			WHEN 'm' THEN 'MAIN'
			WHEN 'x' THEN 'EXTENDED' END,
		'COMPRESSION ' || CASE attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END,
		'STATISTICS ' || nullif(attstattarget, -1),
		-- Some releases keep an option of their own there, which no dump has.
		'(' || idgen_catalog.options_text(ARRAY(SELECT o FROM unnest(attoptions) o WHERE o !~ '^pg_')) || ')']) setting
	WHERE attrelid = rel AND attnum > 0 AND NOT attisdropped AND setting IS NOT NULL
	ORDER BY attnum, setting
$$;
COMMENT ON FUNCTION idgen_catalog.column_settings IS 'restores the storage and statistics settings of columns';

CREATE FUNCTION idgen_catalog.state_statements(change idgen_catalog.change) RETURNS SETOF text LANGUAGE sql STABLE AS $$
	SELECT statement FROM (
		SELECT format('ALTER TABLE ONLY %s %s %s %I', host::regclass,
			CASE enabled WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' END, kind,
				own_name)
		FROM unnest(change.remade)
			LEFT JOIN pg_trigger t ON (class, object) = (t.tableoid, t.oid)
			LEFT JOIN pg_rewrite r ON (class, object) = (r.tableoid, r.oid),
			coalesce(tgenabled, ev_enabled) enabled
		WHERE enabled <> 'O'
		UNION ALL
		SELECT format('ALTER TABLE ONLY %s ', host::regclass) || unnest(ARRAY[
			CASE WHEN indisreplident THEN format('REPLICA IDENTITY USING INDEX %I', own_name) END,
			CASE WHEN indisclustered THEN format('CLUSTER ON %I', own_name) END])
		FROM unnest(change.remade) JOIN pg_index ON kind = 'INDEX' AND indexrelid = object
		UNION ALL
		SELECT format('ALTER TABLE ONLY %s ', name) || unnest(ARRAY[
			CASE relreplident WHEN 'f' THEN 'REPLICA IDENTITY FULL' WHEN 'n' THEN 'REPLICA IDENTITY NOTHING' END,
			CASE WHEN relforcerowsecurity THEN 'FORCE ROW LEVEL SECURITY' END])
		FROM unnest(change.remade) JOIN pg_class c ON kind = 'TABLE' AND c.oid = object
		UNION ALL
		SELECT format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s', name, attnum, attstattarget)
		FROM unnest(change.remade) JOIN pg_attribute ON kind = 'INDEX' AND attrelid = object
		WHERE attstattarget >= 0
		UNION ALL
		SELECT format('ALTER STATISTICS %s SET STATISTICS %s', name, stxstattarget)
		FROM unnest(change.remade) JOIN pg_statistic_ext s ON kind = 'STATISTICS' AND s.oid = object
		WHERE stxstattarget >= 0
		UNION ALL
		SELECT idgen_catalog.column_settings(object) FROM unnest(change.remade)
		WHERE kind = 'MATERIALIZED VIEW' AND NOT prebuilt
	) steps(statement)
	WHERE statement IS NOT NULL
	ORDER BY statement COLLATE "C"
$$;
COMMENT ON FUNCTION idgen_catalog.state_statements IS 'restores what is enabled, the replica identity and the like';
