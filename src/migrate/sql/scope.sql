-- What an adoption touches.  Every other query here can read these names.
-- $1 is the table, and $2 the column's name.  $3 is the function for the new default, which is $4, snowflake_next(), or
-- $5, snowflake_next(layout).  $5 is 0 until the extension has been updated.  $6 is the server's layout.
WITH RECURSIVE

-- A domain has the send function of its base type.
columns AS NOT MATERIALIZED (
	SELECT attrelid AS rel, attnum AS num, attname, atttypid, attidentity, attgenerated, attinhcount, typtype,
		typsend IN ('int2send'::regproc, 'int4send'::regproc) AS narrow
	FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
	WHERE attnum > 0 AND NOT attisdropped
),

tree(rel) AS (
	SELECT $1
	UNION
	SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = rel
),

-- A call of each generator as pg_get_expr() writes it.  Not by regprocedure, which gives the OID of a function that has
-- just been dropped: that is a valid default, and the same for every row.
generator_calls(function, call) AS (
	SELECT oid, format('%s%I(%s)', nullif(pronamespace::regnamespace::text, 'pg_catalog') || '.', proname,
		CASE WHEN oid = $5 THEN format('%L::%s', $6, proargtypes[0]::regtype) END)
	FROM pg_proc
	WHERE oid IN ($4, $5)
),

-- The column, in the table and in its partitions and children.  A default that names the server's layout is as good as
-- the one that we would write.  One that lacks it, or names an earlier one, has Snowflakes but is not yet adopted.
target AS (
	SELECT columns.*, old_default,
		EXISTS (SELECT FROM generator_calls WHERE function IN ($3, $5) AND call = old_default) AS adopted,
		EXISTS (SELECT FROM generator_calls WHERE call = regexp_replace(old_default, '''[^'']*''', quote_literal($6)))
			AS has_snowflakes
	FROM tree JOIN columns USING (rel) LEFT JOIN pg_attrdef ON (adrelid, adnum) = (rel, num),
		pg_get_expr(adbin, adrelid) old_default
	WHERE attname = $2
),

-- The columns that the new IDs can reach.  An inherited one can be widened only from the top.
links(rel, num) AS (
	SELECT rel, num FROM target
	UNION
	SELECT onward.* FROM links JOIN columns here USING (rel, num), LATERAL (
		SELECT child.rel, child.num FROM pg_inherits JOIN columns child ON child.rel = inhrelid
		WHERE inhparent = here.rel AND child.attname = here.attname
		UNION ALL
		SELECT parent.rel, parent.num FROM pg_inherits JOIN columns parent ON parent.rel = inhparent
		WHERE inhrelid = here.rel AND parent.attname = here.attname AND here.narrow
		UNION ALL
		SELECT conrelid, pair.referring
		FROM pg_depend JOIN pg_constraint c ON (classid, objid) = (c.tableoid, c.oid),
			unnest(conkey, confkey) pair(referring, referred)
		WHERE (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, here.rel, here.num)
			AND (confrelid, pair.referred) = (here.rel, here.num)
	) onward
),
linked AS (SELECT columns.* FROM links JOIN columns USING (rel, num)),
widened AS (SELECT * FROM linked WHERE narrow),

-- What depends on a widened column.  ALTER TABLE itself rebuilds some of it, but trips over a foreign key that
-- refers to a single partition.
on_widened AS (
	SELECT classid AS class, objid AS object,
		classid IN ('pg_class'::regclass, 'pg_statistic_ext'::regclass)
			OR (classid = 'pg_attrdef'::regclass AND deptype <> 'n')
			OR (classid = 'pg_constraint'::regclass AND NOT EXISTS (
				SELECT FROM pg_constraint c JOIN pg_class i ON i.oid = conindid
				WHERE c.oid = objid AND contype = 'f' AND conparentid = 0 AND relispartition)) AS rebuilt
	FROM widened JOIN pg_depend ON (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, rel, num)
),

rebuilt_keys AS (
	SELECT oid, conrelid, confrelid, confkey, conparentid FROM pg_constraint
	WHERE contype = 'f' AND (tableoid, oid) IN (SELECT class, object FROM on_widened)
),
key_ends(rel) AS (SELECT DISTINCT unnest(ARRAY[conrelid, confrelid]) FROM rebuilt_keys),

-- This covers expressions too.
partition_keys(rel, num) AS NOT MATERIALIZED (
	SELECT objid, objsubid FROM pg_depend
	WHERE classid = 'pg_class'::regclass AND (refclassid, refobjid) = (classid, objid) AND deptype = 'i'
),

identity_sequences(rel, num, sequence) AS NOT MATERIALIZED (
	SELECT refobjid, refobjsubid, objid FROM pg_depend
	WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND deptype = 'i'
),
identities AS (SELECT rel, sequence FROM target JOIN identity_sequences USING (rel, num)),

old_sequences AS (
	SELECT sequence FROM identities
	UNION
	SELECT seqrelid FROM target JOIN pg_attrdef a ON (adrelid, adnum) = (rel, num)
		JOIN pg_depend ON (classid, objid, refclassid) = (a.tableoid, a.oid, 'pg_class'::regclass)
		JOIN pg_sequence ON seqrelid = refobjid
),

-- A view depends on things through its rule.
dependencies AS NOT MATERIALIZED (
	SELECT CASE WHEN ev_class IS NULL THEN classid ELSE 'pg_class'::regclass END AS class,
		coalesce(ev_class, objid) AS object, classid, objid, refclassid, refobjid, deptype
	FROM pg_depend LEFT JOIN pg_rewrite r ON (classid, objid, rulename) = (r.tableoid, r.oid, '_RETURN')
),

-- Views can be made to depend on each other in a circle, hence the limit.
in_the_way(class, object, depth) AS (
	SELECT d.class, d.object, 1 FROM on_widened w JOIN dependencies d ON (classid, objid) = (w.class, w.object)
	WHERE NOT rebuilt
	UNION
	SELECT d.class, d.object, 1 FROM on_widened w JOIN dependencies d ON (refclassid, refobjid) = (w.class, w.object)
	WHERE w.class = 'pg_constraint'::regclass AND deptype = 'n'
	UNION
	SELECT 'pg_class'::regclass, sequence, 1 FROM identities
	UNION
	SELECT d.class, d.object, depth + 1
	FROM in_the_way w JOIN pg_class c ON (w.class, w.object) = (c.tableoid, c.oid)
		LEFT JOIN pg_type t ON t.oid = reltype,
		LATERAL (VALUES (c.tableoid, c.oid), (t.tableoid, t.oid), (t.tableoid, typarray)) part(class, object),
		dependencies d
	WHERE (refclassid, refobjid) = (part.class, part.object) AND (d.class, d.object) <> (w.class, w.object)
		AND relkind IN ('v', 'S') AND deptype <> 'i' AND depth < 100
),

-- What has to be dropped and made again.  Its host is the relation that it is or belongs to.  Its kind is the word
-- that SQL has for it, or NULL if we cannot make it again.
replaced AS (
	SELECT class, object, depth, (pg_identify_object(class, object, 0)).identity AS name,
		coalesce(c.oid, tgrelid, polrelid, ev_class, conrelid, adrelid) AS host,
		CASE WHEN relkind = 'v' THEN 'VIEW'
			WHEN relkind = 'S' THEN 'SEQUENCE'
			WHEN t.oid IS NOT NULL THEN 'TRIGGER'
			WHEN p.oid IS NOT NULL THEN 'POLICY'
			WHEN r.oid IS NOT NULL THEN 'RULE'
			WHEN contype = 'f' THEN 'CONSTRAINT'
			WHEN attgenerated = '' THEN 'DEFAULT' END AS kind,
		coalesce(tgparentid <> 0, false) AS inherited,
		coalesce(tgenabled, ev_enabled) AS enabled,
		coalesce(tgname, rulename, conname, attname) AS own_name
	FROM (SELECT class, object, max(depth) AS depth FROM in_the_way GROUP BY class, object) w
		LEFT JOIN pg_class c ON (class, object) = (c.tableoid, c.oid)
		LEFT JOIN pg_trigger t ON (class, object) = (t.tableoid, t.oid)
		LEFT JOIN pg_policy p ON (class, object) = (p.tableoid, p.oid)
		LEFT JOIN pg_rewrite r ON (class, object) = (r.tableoid, r.oid)
		LEFT JOIN pg_constraint k ON (class, object) = (k.tableoid, k.oid)
		LEFT JOIN pg_attrdef d ON (class, object) = (d.tableoid, d.oid)
		LEFT JOIN columns ON (rel, num) = (adrelid, adnum)
),

altered(rel) AS (
	SELECT rel FROM target
	UNION
	SELECT rel FROM widened
	UNION
	SELECT host FROM replaced WHERE kind IS NOT NULL
),

-- ALTER TABLE locks both ends of a foreign key that it rebuilds, and widens the sequence of an identity.
locked(rel) AS (
	SELECT rel FROM altered
	UNION
	SELECT rel FROM key_ends
	UNION
	SELECT sequence FROM widened JOIN identity_sequences USING (rel, num)
),

rebuilt_indexes AS (
	SELECT DISTINCT i.indexrelid AS index, indrelid AS rel, indisreplident, indisclustered
	FROM on_widened
		LEFT JOIN pg_constraint c ON (class, object) = (c.tableoid, c.oid) AND contype <> 'f'
		JOIN pg_index i ON indexrelid = CASE WHEN class = 'pg_class'::regclass THEN object ELSE conindid END
),

-- Not the server's, and no extension's.
user_functions AS NOT MATERIALIZED (
	SELECT oid, prolang, prosrc, prorettype, proargnames, coalesce(proallargtypes, proargtypes::oid[]) AS argument_types
	FROM pg_proc p
	WHERE pronamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
		AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (p.tableoid, p.oid, 'e'))
),

-- The views through which rows can come into the table.
inlets(rel) AS (
	SELECT rel FROM tree
	UNION
	SELECT ev_class FROM inlets JOIN pg_depend ON (refclassid, refobjid) = ('pg_class'::regclass, rel)
		JOIN pg_rewrite r ON (classid, objid) = (r.tableoid, r.oid)
),

-- Who can insert now, and could not call the new default.  Role 0 is PUBLIC.
locked_out AS (
	SELECT oid AS role, oid::regrole::text AS name FROM pg_roles
	WHERE NOT has_function_privilege(oid, $3, 'EXECUTE') AND rolname !~ '^pg_'
		AND EXISTS (SELECT FROM inlets WHERE has_any_column_privilege(pg_roles.oid, rel, 'INSERT'))
	UNION ALL
	SELECT 0, 'PUBLIC'
	WHERE NOT has_function_privilege('public', $3, 'EXECUTE')
		AND EXISTS (SELECT FROM inlets WHERE has_any_column_privilege('public', rel, 'INSERT'))
)
