-- The statements that make each kind of dependent again, as it will be once the columns are wide.

CREATE FUNCTION idgen_catalog.options_text(options text[], prefix text DEFAULT '') RETURNS text
LANGUAGE sql STABLE AS $$
	SELECT string_agg(format('%s%I = %L', prefix, option_name, option_value), ', ')
	FROM pg_options_to_table(nullif(options, '{}'))
$$;
COMMENT ON FUNCTION idgen_catalog.options_text IS 'options as a WITH clause lists them, or NULL';

CREATE FUNCTION idgen_catalog.storage_clauses(rel oid) RETURNS text LANGUAGE sql STABLE AS $$
	SELECT concat(
		(SELECT format(' USING %I', amname) FROM pg_am WHERE oid = c.relam),
		' WITH (' || nullif(concat_ws(', ', idgen_catalog.options_text(c.reloptions),
			idgen_catalog.options_text(toast.reloptions, 'toast.')), '') || ')',
		(SELECT format(' TABLESPACE %I', spcname) FROM pg_tablespace WHERE oid = c.reltablespace))
	FROM pg_class c LEFT JOIN pg_class toast ON toast.oid = c.reltoastrelid
	WHERE c.oid = rel
$$;
COMMENT ON FUNCTION idgen_catalog.storage_clauses IS 'the access method, options and tablespace of a table or view';

-- PostgreSQL spells out the types that it has chosen.  Read back over a bigint, a cast from a smallint to an integer
-- would narrow it, and an integer[] constant would find no operator.
CREATE FUNCTION idgen_catalog.widen_casts(definition text, change idgen_catalog.change) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
	pattern text;
	is_array boolean;
BEGIN
	IF definition !~ '::(integer|smallint)|ARRAY\[' THEN
		RETURN definition;
	END IF;

	FOR pattern, is_array IN
		SELECT '(?:(?:\w+|"[^"]*")\.)?(?:'
			|| string_agg(DISTINCT idgen_catalog.quote_pattern(quote_ident(attname)), '|') || ')',
			wide_type = 'bigint[]'
		FROM unnest(change.widened) JOIN idgen_catalog.columns() USING (rel, num)
		WHERE (type = 'smallint'::regtype OR wide_type = 'bigint[]') AND strpos(definition, quote_ident(attname)) > 0
		GROUP BY wide_type
	LOOP
		definition := CASE WHEN is_array
			THEN regexp_replace(definition,
				'(\(' || pattern || ' [<>=@&]+ (?:''[^'']*''|ARRAY\[[-\d, ]*\]))(?:::(?:integer|smallint)\[\])?\)',
					'\1::bigint[])', 'g')
			ELSE regexp_replace(definition, '(?<![\w"])(\(' || pattern || '\))::integer\M', '\1::bigint', 'g') END;
	END LOOP;
	RETURN definition;
END $$;
COMMENT ON FUNCTION idgen_catalog.widen_casts IS 'a definition whose casts and constants suit the widened columns';

CREATE FUNCTION idgen_catalog.index_definition(index oid, new_name name) RETURNS text LANGUAGE sql STABLE AS $$
	SELECT concat(
		'SET LOCAL default_tablespace = ' || quote_ident(spcname) || '; ',
		CASE WHEN k.oid IS NULL THEN
			overlay(plain PLACING quote_ident(new_name)
				FROM strpos(plain, 'INDEX ') + 6 FOR length(quote_ident(relname)))
		ELSE
			format('ALTER TABLE ONLY %s ADD CONSTRAINT %I ', indrelid::regclass, new_name)
				-- Only the text of an exclusion constraint has the options.
				|| CASE WHEN contype = 'x' OR reloptions IS NULL THEN keyed ELSE
					overlay(keyed PLACING format(' WITH (%s)', idgen_catalog.options_text(reloptions))
						FROM regexp_instr(keyed, '( DEFERRABLE( INITIALLY DEFERRED)?)?$') FOR 0) END
		END,
		CASE WHEN spcname IS NOT NULL THEN '; SET LOCAL default_tablespace = ''''' END)
	FROM pg_index JOIN pg_class i ON i.oid = indexrelid
		LEFT JOIN pg_constraint k ON (conrelid, conindid) = (indrelid, indexrelid) AND contype IN ('p', 'u', 'x')
		LEFT JOIN pg_tablespace s ON s.oid = reltablespace,
		pg_get_indexdef(index) plain, pg_get_constraintdef(k.oid) keyed
	WHERE indexrelid = index AND plain IS NOT NULL
$$;
COMMENT ON FUNCTION idgen_catalog.index_definition IS
	'makes an index, or the constraint that has it, on one table alone';

CREATE FUNCTION idgen_catalog.routine_definition(routine oid, widened text[]) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
	whole text := pg_get_functiondef(routine);
	head text := split_part(whole, E'\n LANGUAGE ', 1);
	rest text := substr(whole, length(head) + 1);
	name text;
BEGIN
	FOREACH name IN ARRAY widened LOOP
		head := regexp_replace(head, '([( ]' || idgen_catalog.quote_pattern(quote_ident(name))
			|| ') (integer|smallint)\M',
			'\1 bigint', 'g');
	END LOOP;

	-- A single OUT argument is the result.
	IF EXISTS (SELECT FROM pg_proc, unnest(proargnames, proargmodes) a(argument, mode)
		WHERE oid = routine AND mode IN ('o', 'b') AND argument = ANY (widened))
	THEN
		head := regexp_replace(head, '(\n RETURNS (SETOF )?)(integer|smallint)\M', '\1bigint');
	END IF;
	RETURN regexp_replace(head, '^CREATE OR REPLACE', 'CREATE') || rtrim(rest, E'\n');
END $$;
COMMENT ON FUNCTION idgen_catalog.routine_definition IS 'makes a function or procedure, with some arguments widened';

CREATE FUNCTION idgen_catalog.widened_arguments(routine oid, change idgen_catalog.change) RETURNS text[]
LANGUAGE sql STABLE AS $$
	SELECT ARRAY(SELECT a.name FROM unnest(change.arguments) a
		JOIN pg_proc p ON (pronamespace, proname) = (schema, a.routine)
		WHERE p.oid = widened_arguments.routine)
$$;
COMMENT ON FUNCTION idgen_catalog.widened_arguments IS 'the names of a routine''s arguments that a change widens';

CREATE FUNCTION idgen_catalog.definition(thing idgen_catalog.dependent, change idgen_catalog.change) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
	made text;
BEGIN
	CASE thing.kind
	WHEN 'ROUTINE' THEN
		RETURN idgen_catalog.routine_definition(thing.object, idgen_catalog.widened_arguments(thing.object, change));
	WHEN 'VIEW', 'MATERIALIZED VIEW' THEN
		made := format(E'CREATE %s %s%s AS\n', thing.kind, thing.name, idgen_catalog.storage_clauses(thing.object))
			|| rtrim(pg_get_viewdef(thing.object), ';') || CASE thing.kind WHEN 'VIEW' THEN ''
				ELSE E'\n  WITH NO DATA' END;
	WHEN 'INDEX' THEN
		made := idgen_catalog.index_definition(thing.object, thing.own_name);
	WHEN 'TRIGGER' THEN
		made := pg_get_triggerdef(thing.object);
	WHEN 'RULE' THEN
		made := rtrim(pg_get_ruledef(thing.object), ';');
	WHEN 'STATISTICS' THEN
		made := pg_get_statisticsobjdef(thing.object);
	WHEN 'CONSTRAINT', 'FOREIGN KEY' THEN
		made := format('ALTER TABLE %s ADD CONSTRAINT %I ', thing.host::regclass, thing.own_name)
			|| pg_get_constraintdef(thing.object);
	WHEN 'DEFAULT' THEN
		SELECT format('ALTER TABLE ONLY %s ALTER COLUMN %I SET DEFAULT ', adrelid::regclass, thing.own_name)
			|| pg_get_expr(adbin, adrelid)
		INTO made FROM pg_attrdef WHERE oid = thing.object;
	WHEN 'GENERATED' THEN
		-- This only stands for what the column stores.  CREATE TABLE makes it.
		SELECT format('((%s))::%s', pg_get_expr(adbin, adrelid), format_type(atttypid, atttypmod))
		INTO made FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE oid = thing.object;
	WHEN 'POLICY' THEN
		SELECT format('CREATE POLICY %s AS %s FOR %s TO %s%s%s', thing.name,
			CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
			CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE'
				WHEN '*' THEN 'ALL' END,
			CASE polroles WHEN '{0}' THEN 'PUBLIC' ELSE array_to_string(polroles::regrole[], ', ') END,
			' USING (' || pg_get_expr(polqual, polrelid) || ')',
			' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
		INTO made FROM pg_policy WHERE oid = thing.object;
	WHEN 'PUBLICATION' THEN
		SELECT format('ALTER PUBLICATION %I ADD TABLE ONLY %s%s%s', pubname, prrelid::regclass,
			(SELECT ' (' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')' FROM pg_attribute
				WHERE attrelid = prrelid AND attnum = ANY (prattrs::smallint[])),
			' WHERE (' || pg_get_expr(prqual, prrelid) || ')')
		INTO made FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid WHERE r.oid = thing.object;
	END CASE;
	RETURN idgen_catalog.widen_casts(made, change);
END $$;
COMMENT ON FUNCTION idgen_catalog.definition IS 'makes a dependent, or is NULL if that has just been dropped';

-- A foreign key is made on each partition first, and the parent's then adopts those, so that they keep their names.
-- Its rows for the partitions at its far end are PostgreSQL's to make.
CREATE FUNCTION idgen_catalog.definitions(change idgen_catalog.change)
RETURNS TABLE (thing idgen_catalog.dependent, statement text) LANGUAGE sql STABLE AS $$
	SELECT thing, idgen_catalog.definition(thing, change)
	FROM unnest(change.remade) thing
		LEFT JOIN pg_constraint k ON (class, object) = (k.tableoid, k.oid)
		LEFT JOIN pg_constraint parent ON parent.oid = k.conparentid
	WHERE CASE kind
		WHEN 'FOREIGN KEY' THEN k.conrelid IS DISTINCT FROM parent.conrelid
		WHEN 'DEFAULT' THEN (host, own_name) NOT IN
			(SELECT rel, attname FROM unnest(change.keys) JOIN idgen_catalog.columns() USING (rel, num))
		WHEN 'INDEX' THEN true
		ELSE kind NOT IN ('TABLE', 'SEQUENCE') AND NOT inherited END
	ORDER BY kind = 'FOREIGN KEY',
		CASE kind WHEN 'FOREIGN KEY' THEN -(SELECT count(*) FROM pg_partition_ancestors(host)) ELSE depth END,
		k.coninhcount, name COLLATE "C"
$$;
COMMENT ON FUNCTION idgen_catalog.definitions IS 'makes all dependents of a change, in an order that works';

CREATE FUNCTION idgen_catalog.index_attachments(change idgen_catalog.change) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
	SELECT format('ALTER INDEX %s ATTACH PARTITION %s', inhparent::regclass, name)
	FROM unnest(change.remade) JOIN pg_inherits ON inhrelid = object
	WHERE kind = 'INDEX'
	ORDER BY depth DESC, name COLLATE "C"
$$;
COMMENT ON FUNCTION idgen_catalog.index_attachments IS 'ties the indexes of partitions to those of their parents';
