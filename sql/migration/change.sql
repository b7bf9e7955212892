-- What a migration touches.  change_of() finds that; obstacles(), trial_findings() and warnings() judge it; plan_of()
-- writes the statements; and run_locked() runs them.
--
-- The files of this folder need no C, and are shared.  The extension has them in its own schema, for idgen_adopt().
-- The build of pg_idgen puts pg_temp for that schema's name, and the command's own files call them by that.  They run
-- with the caller's rights, under settings that make definitions read back exactly and qualify every name.
--
-- A few SQLSTATEs of our own end a block and roll it back, and never reach a user:
--   ID000  a trial is over, and its objects and locks must go
--   ID001  a plan no longer holds
--   ID002  a copy is too far behind to catch up under a lock
--   ID003  a copy is spoilt, and must begin again

CREATE TYPE idgen_catalog.table_column AS (rel oid, num smallint);

-- By name, as a routine gets a new OID whenever it is made again.  Only routines without overloads are widened.
CREATE TYPE idgen_catalog.argument AS (schema oid, routine name, name text);

CREATE TYPE idgen_catalog.dependent AS (
	class oid,
	object oid,
	depth integer,     -- 0 for a copied table; otherwise greater than that of all that it needs
	kind text,         -- SQL's word for it, or NULL if we cannot make it again
	name text,         -- qualified and quoted
	own_name name,
	host oid,          -- the relation that it is, or belongs to
	inherited boolean, -- it goes when its parent's does
	prebuilt boolean   -- it has a shadow, which is built beforehand and then takes its name
);

-- What one transaction does.
CREATE TYPE idgen_catalog.change AS (
	keys idgen_catalog.table_column[],    -- get a new default
	linked idgen_catalog.table_column[],  -- can receive the keys' values
	widened idgen_catalog.table_column[], -- the narrow ones of those
	arguments idgen_catalog.argument[],   -- are widened too
	copied oid[],                         -- give way to their shadows; if there are none, tables are rewritten
	remade idgen_catalog.dependent[]      -- are dropped and made again
);

CREATE FUNCTION idgen_catalog.columns()
RETURNS TABLE (rel oid, num smallint, attname name, type oid, narrow boolean, wide_type text, attidentity "char",
	attgenerated "char", attinhcount integer, typtype "char")
LANGUAGE sql STABLE AS $$
	-- A domain has the send function of its base type.
	SELECT attrelid, attnum, attname, atttypid, (
			typsend IN ('int2send'::regproc, 'int4send'::regproc)
				OR atttypid IN ('int2[]'::regtype, 'int4[]'::regtype)),
		CASE typcategory WHEN 'A' THEN 'bigint[]' ELSE 'bigint' END, attidentity, attgenerated, attinhcount::integer,
			typtype
	FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
	WHERE attnum > 0 AND NOT attisdropped
$$;
COMMENT ON FUNCTION idgen_catalog.columns IS 'all columns, and whether each is an integer too narrow for a Snowflake';

CREATE FUNCTION idgen_catalog.column_name(rel oid, num smallint) RETURNS text LANGUAGE sql STABLE AS $$
	SELECT (pg_identify_object('pg_class'::regclass, rel, num)).identity
$$;
COMMENT ON FUNCTION idgen_catalog.column_name IS 'a column''s name, qualified and quoted';

CREATE FUNCTION idgen_catalog.caller_owns(rel oid) RETURNS boolean LANGUAGE sql STABLE AS $$
	SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = rel
$$;
COMMENT ON FUNCTION idgen_catalog.caller_owns IS 'whether the caller has the rights of a relation''s owner';

CREATE FUNCTION idgen_catalog.descendants(tables oid[]) RETURNS TABLE (rel oid, level integer) LANGUAGE sql STABLE AS $$
	WITH RECURSIVE tree(rel, level) AS (
		SELECT unnest(tables), 0
		UNION
		SELECT inhrelid, level + 1 FROM tree JOIN pg_inherits ON inhparent = rel
	)
	SELECT rel, max(level) FROM tree GROUP BY rel
$$;
COMMENT ON FUNCTION idgen_catalog.descendants IS 'tables with their partitions and children, and how far down each is';

CREATE FUNCTION idgen_catalog.relatives(tables oid[]) RETURNS oid[] LANGUAGE sql STABLE AS $$
	WITH RECURSIVE family(rel) AS (
		SELECT unnest(tables)
		UNION
		SELECT other FROM family, LATERAL (
			SELECT inhrelid FROM pg_inherits WHERE inhparent = rel
			UNION ALL
			SELECT inhparent FROM pg_inherits WHERE inhrelid = rel) onward(other)
	)
	SELECT ARRAY(SELECT rel FROM family ORDER BY rel)
$$;
COMMENT ON FUNCTION idgen_catalog.relatives IS 'all tables that inheritance or partitioning ties to these';

CREATE FUNCTION idgen_catalog.with_heirs(tops idgen_catalog.table_column[]) RETURNS idgen_catalog.table_column[]
LANGUAGE sql STABLE AS $$
	SELECT ARRAY(
		SELECT DISTINCT (heir.rel, heir.num)::idgen_catalog.table_column
		FROM unnest(tops) t JOIN idgen_catalog.columns() top USING (rel, num),
			idgen_catalog.descendants(ARRAY[t.rel]) tree,
			idgen_catalog.columns() heir
		WHERE (heir.rel, heir.attname) = (tree.rel, top.attname))
$$;
COMMENT ON FUNCTION idgen_catalog.with_heirs IS 'columns, with their namesakes in partitions and children';

CREATE FUNCTION idgen_catalog.linked(sources idgen_catalog.table_column[]) RETURNS idgen_catalog.table_column[]
LANGUAGE sql STABLE AS $$
	WITH RECURSIVE links(rel, num) AS (
		SELECT * FROM unnest(sources)
		UNION
		SELECT onward.* FROM links JOIN idgen_catalog.columns() here USING (rel, num), LATERAL (
			SELECT child.rel, child.num FROM pg_inherits JOIN idgen_catalog.columns() child ON child.rel = inhrelid
			WHERE inhparent = here.rel AND child.attname = here.attname
			UNION ALL
			-- An inherited column can be widened only from the top.
			SELECT parent.rel, parent.num FROM pg_inherits JOIN idgen_catalog.columns() parent ON parent.rel = inhparent
			WHERE inhrelid = here.rel AND parent.attname = here.attname AND here.narrow
			UNION ALL
			SELECT conrelid, pair.referring
			FROM pg_depend JOIN pg_constraint c ON (classid, objid) = (c.tableoid, c.oid),
				unnest(conkey, confkey) pair(referring, referred)
			WHERE (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, here.rel, here.num)
				AND (confrelid, pair.referred) = (here.rel, here.num)
		) onward
	)
	SELECT ARRAY(SELECT (rel, num)::idgen_catalog.table_column FROM links ORDER BY rel, num)
$$;
COMMENT ON FUNCTION idgen_catalog.linked IS 'the columns that values can reach through inheritance and foreign keys';

CREATE FUNCTION idgen_catalog.sequences()
RETURNS TABLE (rel oid, num smallint, sequence oid, tie text) LANGUAGE sql STABLE AS $$
	SELECT refobjid, refobjsubid::smallint, objid, CASE deptype WHEN 'i' THEN 'identity' ELSE 'owned' END
	FROM pg_depend JOIN pg_sequence ON (classid, objid) = ('pg_class'::regclass, seqrelid)
	WHERE refclassid = 'pg_class'::regclass
	UNION ALL
	SELECT adrelid, adnum, seqrelid, 'default'
	FROM pg_attrdef a JOIN pg_depend ON (classid, objid, refclassid) = (a.tableoid, a.oid, 'pg_class'::regclass)
		JOIN pg_sequence ON seqrelid = refobjid
$$;
COMMENT ON FUNCTION idgen_catalog.sequences IS 'the sequences that each column owns, draws from or has as its identity';

CREATE FUNCTION idgen_catalog.old_sequences(keys idgen_catalog.table_column[])
RETURNS TABLE (sequence oid, is_identity boolean, shared boolean, owned boolean) LANGUAGE sql STABLE AS $$
	SELECT sequence, bool_or(tie = 'identity'),
		EXISTS (SELECT FROM idgen_catalog.sequences() other
			WHERE other.sequence = ours.sequence AND tie <> 'owned' AND (rel, num) NOT IN (SELECT * FROM unnest(keys))),
		bool_or(tie <> 'default')
	FROM unnest(keys) JOIN idgen_catalog.sequences() ours USING (rel, num)
	GROUP BY sequence
	HAVING bool_or(tie <> 'owned')
$$;
COMMENT ON FUNCTION idgen_catalog.old_sequences IS
	'the sequences that feed keys, and whether others draw from them too';

-- A view depends on things through its rule, and an index through its constraint.  A relation has its row type for a
-- part.  What PostgreSQL makes and drops along with something else is left out.
CREATE FUNCTION idgen_catalog.direct_dependents(needed_class oid, needed oid)
RETURNS TABLE (class oid, object oid, column_number integer, deptype "char") LANGUAGE sql STABLE AS $$
	SELECT found.*, refobjsubid, deptype
	FROM (
		SELECT needed_class, needed
		UNION ALL
		SELECT t.tableoid, unnest(ARRAY[t.oid, typarray]) FROM pg_class c JOIN pg_type t ON t.oid = reltype
		WHERE (c.tableoid, c.oid) = (needed_class, needed)
		UNION ALL
		SELECT refclassid, refobjid FROM pg_depend
		WHERE (classid, objid, refclassid, deptype) = (needed_class, needed, 'pg_constraint'::regclass, 'i')
			AND needed_class = 'pg_class'::regclass
	) parts(class, object)
		JOIN pg_depend ON (refclassid, refobjid) = (parts.class, parts.object)
		LEFT JOIN pg_rewrite r ON (classid, objid, rulename) = (r.tableoid, r.oid, '_RETURN')
		LEFT JOIN pg_constraint k ON (classid, objid) = (k.tableoid, k.oid),
		LATERAL (SELECT coalesce(ev_class, CASE WHEN contype IN ('p', 'u', 'x') THEN conindid END)) whole(relation),
		LATERAL (SELECT CASE WHEN relation IS NULL THEN classid ELSE 'pg_class'::regclass END,
			coalesce(relation, objid))
			found(class, object)
	WHERE (found.class, found.object) <> (needed_class, needed) AND deptype <> 'i' AND contype IS DISTINCT FROM 't'
		AND NOT EXISTS (SELECT FROM pg_sequence WHERE (classid, objid) = ('pg_class'::regclass, seqrelid))
		AND NOT EXISTS (SELECT FROM pg_trigger t WHERE (classid, objid, tgname) = (t.tableoid, t.oid, '_idgen_copy'))
$$;
COMMENT ON FUNCTION idgen_catalog.direct_dependents IS 'what depends on an object, and on which of its columns';

CREATE FUNCTION idgen_catalog.describe_dependent(class oid, object oid, depth integer)
RETURNS SETOF idgen_catalog.dependent LANGUAGE sql STABLE AS $$
	SELECT class, object, depth,
		CASE WHEN depth = 0 THEN 'TABLE'
			WHEN relkind = 'v' THEN 'VIEW'
			WHEN relkind = 'm' THEN 'MATERIALIZED VIEW'
			WHEN relkind = 'S' THEN 'SEQUENCE'
			WHEN relkind IN ('i', 'I') THEN 'INDEX'
			WHEN t.oid IS NOT NULL THEN 'TRIGGER'
			WHEN p.oid IS NOT NULL THEN 'POLICY'
			WHEN r.oid IS NOT NULL THEN 'RULE'
			WHEN s.oid IS NOT NULL THEN 'STATISTICS'
			WHEN u.oid IS NOT NULL THEN 'PUBLICATION'
			WHEN prokind IN ('f', 'p') THEN 'ROUTINE'
			WHEN contype = 'f' THEN 'FOREIGN KEY'
			WHEN conrelid <> 0 THEN 'CONSTRAINT'
			WHEN attgenerated = '' THEN 'DEFAULT'
			WHEN attgenerated <> '' THEN 'GENERATED' END,
		(pg_identify_object(class, object, 0)).identity,
		coalesce(relname, tgname, rulename, conname, attname, proname),
		coalesce(indrelid, c.oid, tgrelid, polrelid, ev_class, nullif(conrelid, 0), adrelid, stxrelid, prrelid),
		coalesce(relispartition, tgparentid <> 0, NOT conislocal, false), false
	FROM (SELECT) one
		LEFT JOIN pg_class c ON (class, object) = (c.tableoid, c.oid)
		LEFT JOIN pg_index ON indexrelid = c.oid
		LEFT JOIN pg_trigger t ON (class, object) = (t.tableoid, t.oid)
		LEFT JOIN pg_policy p ON (class, object) = (p.tableoid, p.oid)
		LEFT JOIN pg_rewrite r ON (class, object) = (r.tableoid, r.oid)
		LEFT JOIN pg_statistic_ext s ON (class, object) = (s.tableoid, s.oid)
		LEFT JOIN pg_publication_rel u ON (class, object) = (u.tableoid, u.oid)
		LEFT JOIN pg_proc f ON (class, object) = (f.tableoid, f.oid)
		LEFT JOIN pg_constraint k ON (class, object) = (k.tableoid, k.oid)
		LEFT JOIN pg_attrdef d ON (class, object) = (d.tableoid, d.oid)
		LEFT JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
$$;
COMMENT ON FUNCTION idgen_catalog.describe_dependent IS 'what kind of thing an object is, and where it belongs';

CREATE FUNCTION idgen_catalog.dependents(change idgen_catalog.change) RETURNS idgen_catalog.dependent[]
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN RETURN ARRAY(
	WITH RECURSIVE in_the_way(class, object, depth) AS (
		SELECT 'pg_class'::regclass::oid, unnest(change.copied), 0
		UNION
		SELECT 'pg_class'::regclass, sequence, 1 FROM idgen_catalog.sequences()
		WHERE rel = ANY (change.copied) AND tie = 'identity'
		UNION
		-- ALTER TABLE sees to a column's own default and NOT NULL.
		SELECT class, object, 1
		FROM unnest(change.widened), idgen_catalog.direct_dependents('pg_class'::regclass, rel)
		WHERE change.copied = '{}' AND column_number = num AND NOT (class = 'pg_attrdef'::regclass AND deptype = 'a')
			AND NOT EXISTS (SELECT FROM pg_constraint k WHERE (class, object, contype) = (k.tableoid, k.oid, 'n'))
		UNION
		-- A session's currval() and lastval() would go on giving an old key.  With a new sequence they fail.
		SELECT 'pg_class'::regclass, sequence, 1 FROM idgen_catalog.old_sequences(change.keys)
		WHERE is_identity OR (NOT shared AND idgen_catalog.caller_owns(sequence))
		UNION
		SELECT p.tableoid, p.oid, 1 FROM unnest(change.arguments)
			JOIN pg_proc p ON (pronamespace, proname) = (schema, routine)
		UNION
		-- Views can be made to depend on each other in a circle.  Those then reach the limit, which is an obstacle.
		SELECT d.class, d.object, depth + 1 FROM in_the_way w, idgen_catalog.direct_dependents(w.class, w.object) d
		WHERE depth < 100 AND NOT (d.class = 'pg_class'::regclass AND d.object = ANY (change.copied))
			AND (depth = 0 OR NOT EXISTS (
				SELECT FROM pg_class c WHERE (w.class, w.object) = (c.tableoid, c.oid)
					AND relkind IN ('r', 'p', 'f', 'c')))
	),
	described AS MATERIALIZED (
		SELECT d.* FROM (SELECT class, object, max(depth) AS depth FROM in_the_way GROUP BY class, object) w,
			idgen_catalog.describe_dependent(w.class, w.object, w.depth) d
		-- An index whose concurrent build has failed is in no dump either.
		WHERE NOT EXISTS (SELECT FROM pg_index JOIN pg_class i ON i.oid = indexrelid
			WHERE (w.class, w.object) = (i.tableoid, i.oid) AND relkind = 'i' AND NOT indisvalid)
	),
	-- Filling a materialized view takes too long for a swap.  So it gets a shadow, and so do the views that it reads.
	shadowed(rel) AS (
		SELECT object FROM described JOIN pg_class c ON (class, object) = (c.tableoid, c.oid)
		WHERE change.copied <> '{}' AND (kind = 'TABLE' OR (relkind = 'm' AND relispopulated))
		UNION
		SELECT object FROM shadowed JOIN pg_rewrite r ON (ev_class, rulename) = (rel, '_RETURN')
			JOIN pg_depend ON (classid, objid) = (r.tableoid, r.oid)
			JOIN described ON (class, object) = (refclassid, refobjid)
		WHERE kind IN ('VIEW', 'MATERIALIZED VIEW')
	)
	SELECT (class, object, depth, kind, name, own_name, host, inherited,
		coalesce(host IN (TABLE shadowed) AND (kind IN ('TABLE', 'VIEW', 'MATERIALIZED VIEW', 'INDEX', 'GENERATED')
			OR (kind = 'CONSTRAINT' AND (SELECT convalidated FROM pg_constraint WHERE oid = object))), false)
		)::idgen_catalog.dependent
	FROM described
	ORDER BY depth, name COLLATE "C");
END $$;
COMMENT ON FUNCTION idgen_catalog.dependents IS 'all that has to be dropped and made again for a change';

CREATE FUNCTION idgen_catalog.dependents_of(columns idgen_catalog.table_column[] DEFAULT '{}',
	tables oid[] DEFAULT '{}')
RETURNS SETOF idgen_catalog.dependent LANGUAGE sql STABLE AS $$
	SELECT * FROM unnest(idgen_catalog.dependents(('{}', columns, columns, '{}', tables, '{}')))
$$;
COMMENT ON FUNCTION idgen_catalog.dependents_of IS 'all that depends on some columns, or on whole tables';

CREATE FUNCTION idgen_catalog.change_of(keys idgen_catalog.table_column[] DEFAULT '{}',
	linked idgen_catalog.table_column[] DEFAULT '{}', arguments idgen_catalog.argument[] DEFAULT '{}',
	by_copy boolean DEFAULT false)
RETURNS idgen_catalog.change LANGUAGE plpgsql STABLE AS $$
DECLARE
	change idgen_catalog.change := (keys, linked, '{}', arguments, '{}', '{}');
BEGIN
	change.widened := ARRAY(SELECT l FROM unnest(linked) l JOIN idgen_catalog.columns() USING (rel, num) WHERE narrow
		ORDER BY l);
	IF by_copy THEN
		change.copied := idgen_catalog.relatives(ARRAY(SELECT rel FROM unnest(change.widened)));
	END IF;
	change.remade := idgen_catalog.dependents(change);
	RETURN change;
END $$;
COMMENT ON FUNCTION idgen_catalog.change_of IS 'works out all that follows from widening columns and switching keys';

CREATE FUNCTION idgen_catalog.altered_relations(change idgen_catalog.change) RETURNS SETOF oid LANGUAGE sql STABLE AS $$
	SELECT rel FROM unnest(change.keys || change.widened)
	UNION
	SELECT host FROM unnest(change.remade) WHERE kind IS NOT NULL AND host IS NOT NULL
$$;
COMMENT ON FUNCTION idgen_catalog.altered_relations IS 'the relations that the caller must own';

CREATE FUNCTION idgen_catalog.foreign_key_ends(change idgen_catalog.change) RETURNS SETOF oid LANGUAGE sql STABLE AS $$
	SELECT DISTINCT unnest(ARRAY[conrelid, confrelid])
	FROM unnest(change.remade) JOIN pg_constraint k ON k.oid = object
	WHERE kind = 'FOREIGN KEY'
$$;
COMMENT ON FUNCTION idgen_catalog.foreign_key_ends IS 'the tables at both ends of the foreign keys that are made again';
