-- Gives what was made again its owner, privileges, comments and state.
WITH relations AS (
	SELECT kind, name, object, relowner, relacl,
		acldefault(CASE kind WHEN 'VIEW' THEN 'r' ELSE 's' END::"char", relowner) AS owners_acl,
		-- ALTER DEFAULT PRIVILEGES gives these a share in whatever the caller creates.
		(SELECT array_agg(grantee) FROM pg_default_acl LEFT JOIN aclexplode(defaclacl) ON true
			WHERE pg_get_userbyid(defaclrole) = current_user AND defaclnamespace IN (0, relnamespace)
				AND defaclobjtype = CASE kind WHEN 'VIEW' THEN 'r' ELSE 'S' END) AS default_grantees
	FROM replaced JOIN pg_class c ON (class, object) = (c.tableoid, c.oid)
),
regranted AS (SELECT * FROM relations WHERE relacl IS NOT NULL OR default_grantees IS NOT NULL),
grantees(role, role_name) AS NOT MATERIALIZED (
	SELECT oid, quote_ident(rolname) FROM pg_roles UNION ALL SELECT 0, 'PUBLIC'
)
SELECT statement FROM (
	SELECT name, 1, 0, format('ALTER %s %s OWNER TO %s', kind, name, relowner::regrole)
	FROM relations
	WHERE pg_get_userbyid(relowner) <> current_user
	UNION ALL
	SELECT name, 2, 0, format('ALTER SEQUENCE %s OWNED BY %s.%I', name, rel::regclass, $2)
	FROM relations JOIN identities ON sequence = object
	UNION ALL
	SELECT name, 3, 0, format('REVOKE ALL ON %s FROM %s', name, string_agg(role_name, ', ' ORDER BY role))
	FROM regranted JOIN grantees ON role = ANY (default_grantees || relowner)
	GROUP BY name
	UNION ALL
	SELECT name, 4 + attnum, min(place),
		format('GRANT %s ON %s TO %s%s',
			CASE WHEN count(*) = all_count THEN 'ALL'
				ELSE string_agg(privilege_type || column_list, ', ' ORDER BY place) END,
			name, role_name, CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
	FROM (
		SELECT name, 0, '', coalesce(relacl, owners_acl), (SELECT count(*) FROM aclexplode(owners_acl))
		FROM regranted
		UNION ALL
		SELECT name, attnum, format(' (%I)', attname), attacl, NULL
		FROM relations JOIN pg_attribute ON attrelid = object
	) acls(name, attnum, column_list, acl, all_count),
		aclexplode(acl) WITH ORDINALITY privileges(grantor, role, privilege_type, is_grantable, place)
		JOIN grantees USING (role)
	GROUP BY name, attnum, role_name, is_grantable, all_count
	UNION ALL
	SELECT name, 0, objsubid, format('COMMENT ON %s %s IS %L', CASE objsubid WHEN 0 THEN kind ELSE 'COLUMN' END,
		(pg_identify_object(class, object, objsubid)).identity, description)
	FROM replaced JOIN pg_description ON (classoid, objoid) = (class, object)
	UNION ALL
	SELECT name, 1, 0, format('ALTER TABLE ONLY %s %s %s %I', host::regclass,
		CASE enabled WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' END,
		kind, own_name)
	FROM replaced
	WHERE enabled <> 'O'
) steps(name, step, place, statement)
ORDER BY name COLLATE "C", step, place
