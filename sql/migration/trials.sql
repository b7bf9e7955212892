-- What only trying can tell: whether definitions work with wide columns, and what they make of large IDs.

CREATE TYPE idgen_catalog.finding AS (is_obstacle boolean, message text);

-- A rule that stores an ID in a narrow column shows no cast in its text, but has an implicit one in its tree.
-- The format 2 is COERCE_IMPLICIT_CAST.
CREATE FUNCTION idgen_catalog.narrows_implicitly(tree pg_node_tree) RETURNS boolean LANGUAGE sql STABLE AS $$
	SELECT tree::text ~ format('\{FUNCEXPR :funcid (%s|%s) [^{}]*:funcformat 2 [^{}]*\{VAR ',
		'int4(bigint)'::regprocedure::oid, 'int2(bigint)'::regprocedure::oid)
$$;
COMMENT ON FUNCTION idgen_catalog.narrows_implicitly IS
	'whether a rule or view assigns a bigint column to a narrower one';

-- A routine's name is without its arguments here, as in a call.
CREATE FUNCTION idgen_catalog.rehearsed_names(change idgen_catalog.change) RETURNS text[] LANGUAGE sql STABLE AS $$
	SELECT ARRAY(
		SELECT CASE kind WHEN 'ROUTINE' THEN format('%s.%I', pronamespace::regnamespace, proname) ELSE name END
		FROM unnest(change.remade) LEFT JOIN pg_proc p ON kind = 'ROUTINE' AND p.oid = object
		WHERE kind IN ('TABLE', 'VIEW', 'MATERIALIZED VIEW', 'ROUTINE', 'STATISTICS', 'INDEX'))
$$;
COMMENT ON FUNCTION idgen_catalog.rehearsed_names IS 'the qualified names that have a shadow in a rehearsal';

CREATE FUNCTION idgen_catalog.rehearsal_statements(change idgen_catalog.change)
RETURNS TABLE (thing idgen_catalog.dependent, statement text) LANGUAGE sql STABLE AS $$
	WITH names AS MATERIALIZED (SELECT idgen_catalog.rehearsed_names(change) AS names),
	definitions AS MATERIALIZED (
		SELECT (thing).*, thing, statement, ordinality FROM idgen_catalog.definitions(change) WITH ORDINALITY
		WHERE (thing).kind NOT IN ('FOREIGN KEY', 'PUBLICATION', 'GENERATED', 'DEFAULT')
			AND NOT EXISTS (SELECT FROM pg_constraint k
				WHERE (k.tableoid, k.oid, contype) = ((thing).class, (thing).object, 'n'))
			-- Nothing needs a plain index, and its operator classes take a bigint.
			AND NOT EXISTS (SELECT FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_am a ON a.oid = relam
				WHERE (thing).kind = 'INDEX' AND indexrelid = (thing).object AND amname = 'btree' AND NOT indisunique
					AND indexprs IS NULL AND indpred IS NULL AND statement !~ '_ops\M')
			AND NOT ((thing).kind IN ('INDEX', 'STATISTICS') AND (thing).host <> ALL (change.copied))
	)
	SELECT thing, idgen_catalog.redirect(statement, names || (thing).host::regclass::text, true)
	FROM names, (
		SELECT 1, ordinality, thing, statement FROM idgen_catalog.shadow_statements(change, true) WITH ORDINALITY
		UNION ALL
		-- A rule, trigger or policy of another table must not be tried on the real one.
		SELECT 2, ordinality, thing, format('CREATE TABLE IF NOT EXISTS %s (%s)', host::regclass, (
			SELECT string_agg(format('%I %s', attname, type::regtype), ', ' ORDER BY num) FROM idgen_catalog.columns()
			WHERE rel = host))
		FROM definitions, names WHERE host::regclass::text <> ALL (names)
		UNION ALL
		SELECT 3, ordinality, thing, CASE kind
			WHEN 'INDEX' THEN idgen_catalog.widen_casts(idgen_catalog.index_definition(object,
				idgen_catalog.shadow_own_name(name)), change)
			WHEN 'MATERIALIZED VIEW'
				THEN format('CREATE VIEW %s AS %s', name, idgen_catalog.widen_casts(pg_get_viewdef(object), change))
			-- The constraint that it names has a shadow's name here.
			WHEN 'RULE' THEN regexp_replace(statement,
				'ON CONFLICT ON CONSTRAINT (\w+|("[^"]*")+) DO [^;]*?( RETURNING|;|\)?$)', '\3', 'g')
			ELSE statement END
		FROM definitions
	) steps(stage, step, thing, statement)
	ORDER BY stage, step
$$;
COMMENT ON FUNCTION idgen_catalog.rehearsal_statements IS 'makes a temporary shadow of all that a change makes again';

-- A body that is a string is checked against the real tables and routines, which are still narrow.  So the only error
-- that counts is a missing function or operator for a bigint, unless it names a routine that is being widened too.
CREATE FUNCTION idgen_catalog.fault_of_body(routine oid, change idgen_catalog.change, users_path text) RETURNS text
LANGUAGE plpgsql SET check_function_bodies = on SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	statement text := (
		SELECT overlay(definition PLACING 'pg_temp.idgen_body' FROM strpos(definition, name) FOR length(name))
		FROM pg_proc p JOIN pg_language l ON l.oid = prolang, format('%s.%I', pronamespace::regnamespace, proname) name,
			idgen_catalog.routine_definition(p.oid, idgen_catalog.widened_arguments(p.oid, change)) definition
		WHERE p.oid = routine AND lanname = 'sql' AND prosqlbody IS NULL);
BEGIN
	IF statement IS NOT NULL THEN
		PERFORM set_config('search_path', users_path, true);
		EXECUTE statement;
	END IF;
	RAISE SQLSTATE 'ID000';
EXCEPTION
	WHEN undefined_function THEN
		RETURN CASE WHEN SQLERRM ~ 'bigint'
			AND NOT EXISTS (SELECT FROM unnest(change.arguments) a WHERE strpos(SQLERRM, a.routine || '(') > 0)
				THEN SQLERRM END;
	WHEN SQLSTATE 'ID000' OR syntax_error_or_access_rule_violation OR feature_not_supported OR invalid_schema_name THEN
		RETURN NULL;
END $$;
COMMENT ON FUNCTION idgen_catalog.fault_of_body IS 'why an SQL routine cannot take its widened arguments, or NULL';

-- Even a rewrite is rehearsed as a copy, as only that has shadows.
CREATE FUNCTION idgen_catalog.rehearse(change idgen_catalog.change, narrowing_is_obstacle boolean, users_path text)
RETURNS idgen_catalog.finding[] LANGUAGE plpgsql SET client_min_messages = error AS $$
DECLARE
	trial idgen_catalog.change := idgen_catalog.change_of('{}', change.widened, change.arguments, by_copy => true);
	findings idgen_catalog.finding[] := '{}';
	step record;
	what text;
	message text;
	real_name text;
BEGIN
	IF trial.remade = '{}' OR EXISTS (SELECT FROM unnest(trial.remade) JOIN pg_class c ON c.oid = host
		WHERE relpersistence = 't')
	THEN
		RETURN findings;
	ELSIF current_setting('transaction_read_only')::boolean
		OR NOT has_database_privilege(current_database(), 'TEMPORARY')
	THEN
		RETURN ARRAY[(false,
			'Definitions were not tried with wide columns, as that needs temporary tables.')::idgen_catalog.finding];
	END IF;

	FOR step IN SELECT (thing).*, statement FROM idgen_catalog.rehearsal_statements(trial)
		WHERE statement IS NOT NULL AND idgen_catalog.caller_owns((thing).host) IS NOT FALSE
	LOOP
		what := pg_describe_object(step.class, step.object, 0);
		BEGIN
			EXECUTE step.statement;
			IF step.kind ~ 'RULE|VIEW' AND EXISTS (SELECT FROM pg_rewrite
				WHERE ev_class = idgen_catalog.shadow_name(step.host::regclass::text, true)::regclass
					AND rulename = CASE step.kind WHEN 'RULE' THEN step.own_name ELSE '_RETURN' END
					AND idgen_catalog.narrows_implicitly(ev_action))
			THEN
				findings := findings
					|| (narrowing_is_obstacle, what || ' puts an ID into a narrow integer')::idgen_catalog.finding;
			END IF;
		EXCEPTION WHEN syntax_error_or_access_rule_violation OR feature_not_supported OR data_exception THEN
			message := SQLERRM;
			FOREACH real_name IN ARRAY idgen_catalog.rehearsed_names(trial) LOOP
				message := replace(replace(message, 'pg_temp.', ''), idgen_catalog.shadow_own_name(real_name),
					real_name);
			END LOOP;

			-- What only lacks a shadow that failed earlier has no fault of its own.
			CONTINUE WHEN SQLSTATE IN ('42P01', '42704') AND message <> SQLERRM;
			IF step.kind = 'TABLE' OR (step.class, step.object) IN (SELECT class, object FROM unnest(change.remade))
			THEN
				findings := findings || (true, what || ' cannot be made again: ' || message)::idgen_catalog.finding;
			END IF;
		END;
	END LOOP;

	findings := findings || ARRAY(
		SELECT (true, format('function %s cannot take bigint arguments: %s', name, fault))::idgen_catalog.finding
		FROM (SELECT * FROM unnest(change.remade) WHERE kind = 'ROUTINE' OFFSET 0) routines,
			idgen_catalog.fault_of_body(object, change, users_path) fault
		WHERE fault IS NOT NULL);
	findings := findings || ARRAY(
		SELECT (false, format('The columns of %s will be in another order, with the inherited ones first.',
			name))::idgen_catalog.finding
		FROM unnest(change.remade), to_regclass(idgen_catalog.shadow_name(name, true)) shadow
		WHERE kind = 'TABLE' AND shadow IS NOT NULL
			AND ARRAY(SELECT attname FROM idgen_catalog.columns() WHERE rel = object ORDER BY num)
				<> ARRAY(SELECT attname FROM idgen_catalog.columns() WHERE rel = shadow ORDER BY num));
	RAISE SQLSTATE 'ID000';
EXCEPTION WHEN SQLSTATE 'ID000' THEN
	RETURN findings;
END $$;
COMMENT ON FUNCTION idgen_catalog.rehearse IS 'tries the definitions on temporary shadows, and rolls back';

CREATE FUNCTION idgen_catalog.distinct_results(expression text, first_id bigint) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
	results text[];
	result text;
BEGIN
	FOR n IN 0 .. 3 LOOP
		EXECUTE format('SELECT (%s)::text', expression) INTO result USING first_id + n;
		results := results || result;
	END LOOP;
	RETURN (SELECT count(DISTINCT r) FROM unnest(results) r);
EXCEPTION WHEN data_exception OR syntax_error_or_access_rule_violation OR integrity_constraint_violation
	OR plpgsql_error THEN
	RETURN NULL;
END $$;
COMMENT ON FUNCTION idgen_catalog.distinct_results IS
	'how many values an expression of $1 has for four IDs; NULL if it fails';

CREATE FUNCTION idgen_catalog.is_trusted(rel oid) RETURNS boolean LANGUAGE sql STABLE AS $$
	SELECT pg_has_role(relowner, current_user, 'USAGE') FROM pg_class WHERE oid = rel
$$;
COMMENT ON FUNCTION idgen_catalog.is_trusted IS
	'whether a table''s owner has all our rights, so that its code may run with them';

CREATE FUNCTION idgen_catalog.has_users_code(check_oid oid) RETURNS boolean LANGUAGE sql STABLE AS $$
	SELECT EXISTS (
		SELECT FROM pg_depend JOIN pg_constraint k ON (classid, objid) = (k.tableoid, k.oid)
		WHERE k.oid = check_oid AND refclassid <> 'pg_class'::regclass AND refobjid <> contypid)
$$;
COMMENT ON FUNCTION idgen_catalog.has_users_code IS
	'whether a check needs a function, operator or type that is not built in';

-- Anyone who can read a table can put a function of theirs into a view of it, which must not run with our rights.  On
-- our search_path, all but PostgreSQL's own functions, operators and types have a dot in their names.
CREATE FUNCTION idgen_catalog.may_evaluate(token text, is_trusted boolean) RETURNS boolean LANGUAGE sql STABLE AS $$
	SELECT token ~ '^''' OR (token NOT IN ('SELECT', 'VALUES') AND (is_trusted OR token !~ '\D\.|\.\D') AND NOT EXISTS (
		SELECT FROM pg_proc
		WHERE proname = substring(token, '(\w+)"?\($')::name
			AND (proretset OR (provolatile <> 'i' AND proname NOT IN ('to_char', 'concat', 'concat_ws', 'format')))))
$$;
COMMENT ON FUNCTION idgen_catalog.may_evaluate IS 'whether an expression with this token is sure to have no effect';

-- PostgreSQL writes each part of an expression in parentheses.  We evaluate the parts that need nothing but one of the
-- columns, from the inside out, and look for one that does with a small ID what it cannot do with a large one.
CREATE FUNCTION idgen_catalog.harm_to_ids(definition text, column_names text[], large_id bigint, is_trusted boolean)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	token text;
	name text;
	part text := ''; -- NULL once it cannot be evaluated
	enclosing text[] := '{}';
	small integer;
	large integer;
BEGIN
	FOR token, name IN
		SELECT parts[1], parts[2] FROM regexp_matches(definition, $re$(?x)(
			(?:'[^']*')+
			| (?:(?:(?:"[^"]*")+|\w+)\.)? ((?:"[^"]*")+|\w+) \(?
			| \) (?: :: (?:character[ ]varying|double[ ]precision|[\w."]+) (?:\([\d,]+\))? (?:\[\])? )?
			| . )$re$, 'g') parts
	LOOP
		IF token ~ '^[^''].*\($|^\($' THEN
			enclosing := part || enclosing;
			part := '';
		ELSIF name = ANY (column_names) THEN
			token := '$1';
		END IF;
		IF part IS NOT NULL THEN
			part := CASE WHEN idgen_catalog.may_evaluate(token, is_trusted) THEN part || token END;
		END IF;
		CONTINUE WHEN token !~ '^\)';

		IF part ~ '\$1' THEN
			-- Three digits fit any likely width, and are clear of special cases such as 0 and 1.
			small := idgen_catalog.distinct_results(part, 101);
			large := CASE WHEN small IS NOT NULL THEN idgen_catalog.distinct_results(part, large_id) END;
			IF small IS NULL THEN
				part := NULL;
			-- To cut short is to tell all four small IDs apart, but not the large ones.
			ELSIF large IS NULL OR (small = 4 AND large < 4) THEN
				RETURN CASE WHEN large IS NULL THEN 'fails on a large ID in ' ELSE 'cuts a large ID short in ' END
					|| replace(part, '$1', 'ID');
			END IF;
		END IF;
		part := enclosing[1] || part;
		enclosing := enclosing[2:];
	END LOOP;
	RETURN NULL;
END $$;
COMMENT ON FUNCTION idgen_catalog.harm_to_ids IS 'how a definition fails on a large ID or cuts it short, or NULL';

CREATE FUNCTION idgen_catalog.expression_findings(change idgen_catalog.change, large_id bigint)
RETURNS SETOF idgen_catalog.finding
LANGUAGE sql AS $$
	-- Also of columns that are wide already, whose dependents are not made again.
	WITH reach AS MATERIALIZED (
		SELECT * FROM idgen_catalog.dependents_of(columns => change.linked)
	),
	linked AS MATERIALIZED (
		SELECT rel, num, attname FROM unnest(change.linked) JOIN idgen_catalog.columns() USING (rel, num)),
	carriers AS (
		TABLE linked
		UNION
		SELECT rel, num, attname FROM reach JOIN idgen_catalog.columns() ON kind ~ 'VIEW' AND rel = object
		WHERE attname IN (SELECT attname FROM linked)
	),
	readers AS MATERIALIZED (
		SELECT class, object, array_agg(DISTINCT quote_ident(attname)) AS column_names
		FROM carriers, idgen_catalog.direct_dependents('pg_class'::regclass, rel) WHERE column_number = num
		GROUP BY class, object
	),
	harms AS MATERIALIZED (
		SELECT CASE kind WHEN 'GENERATED' THEN pg_describe_object('pg_class'::regclass, host, (
			SELECT adnum FROM pg_attrdef WHERE oid = object))
				ELSE pg_describe_object(class, object, 0) END AS what, definition, class, object,
			coalesce(idgen_catalog.harm_to_ids(definition, column_names, large_id,
					kind IN ('INDEX', 'CONSTRAINT', 'GENERATED') AND idgen_catalog.is_trusted(host)),
				(SELECT min('puts an ID into a narrow integer') FROM pg_rewrite r
					WHERE (class, object) = (r.tableoid, r.oid)
						AND idgen_catalog.narrows_implicitly(ev_action))) AS harm
		FROM reach JOIN readers USING (class, object), LATERAL (
			SELECT idgen_catalog.definition((class, object, depth, kind, name, own_name, host, inherited, prebuilt),
				change)) d(definition)
		WHERE kind NOT IN ('FOREIGN KEY', 'PUBLICATION', 'DEFAULT') AND NOT inherited
	)
	SELECT harm IS NOT NULL,
		coalesce(what || ' ' || harm, format('Check %s: it casts to a narrow integer. No ID may go there.', what))
	FROM harms WHERE harm IS NOT NULL OR definition ~ '\)::(integer|smallint)\M'
$$;
COMMENT ON FUNCTION idgen_catalog.expression_findings IS 'the definitions that harm a large ID, and those that might';

CREATE FUNCTION idgen_catalog.check_rejects(check_oid oid, column_number smallint, id bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
	rejects boolean;
BEGIN
	EXECUTE (SELECT format('SELECT (%s) IS FALSE FROM (SELECT %s) t', pg_get_expr(conbin, conrelid), (
			SELECT string_agg(CASE WHEN num <> column_number THEN format('(NULL::%s).%I', rel::regclass, attname)
				WHEN narrow THEN format('$1 AS %I', attname) ELSE format('$1::%s AS %I', type::regtype, attname) END,
					', ')
			FROM idgen_catalog.columns() WHERE rel = conrelid AND num = ANY (conkey)))
		FROM pg_constraint WHERE oid = check_oid) INTO rejects USING id;
	RETURN rejects;
EXCEPTION WHEN data_exception OR syntax_error_or_access_rule_violation OR integrity_constraint_violation
	OR plpgsql_error THEN
	RETURN NULL;
END $$;
COMMENT ON FUNCTION idgen_catalog.check_rejects IS 'whether a check fails for a row with an ID and otherwise nulls';

-- Only the keys' own tables are sure to meet a new ID.
CREATE FUNCTION idgen_catalog.bound_findings(change idgen_catalog.change, large_id bigint)
RETURNS SETOF idgen_catalog.finding
LANGUAGE sql AS $$
	WITH linked AS MATERIALIZED (
		SELECT *, attinhcount = 0 AND (rel, num) IN (SELECT * FROM unnest(change.keys)) AS is_key
		FROM unnest(change.linked) JOIN idgen_catalog.columns() USING (rel, num)
	),
	partitions AS (
		SELECT rel, is_key, partdefid <> 0 AS has_default,
			bool_or(large_id >= replace(ends[1], 'MINVALUE', '-Infinity')::numeric
				AND large_id < replace(ends[2], 'MAXVALUE', 'Infinity')::numeric) AS has_room
		FROM linked JOIN pg_partitioned_table ON partrelid = rel AND partattrs[0] = num
			JOIN pg_inherits ON inhparent = rel
			JOIN pg_class c ON c.oid = inhrelid,
			regexp_match(pg_get_expr(relpartbound, c.oid),
				$re$^FOR VALUES FROM \('?(-?\d+|MINVALUE).* TO \('?(-?\d+|MAXVALUE)$re$) ends
		WHERE partstrat <> 'h'
		GROUP BY rel, is_key, partdefid
	)
	SELECT is_key, CASE WHEN is_key THEN cause ELSE format('Inserts can fail: %s.', cause) END
	FROM (
		SELECT is_key, format('table %s has no partition for the new IDs', rel::regclass)
		FROM partitions WHERE has_room IS NOT TRUE AND NOT has_default
		UNION ALL
		SELECT is_key, format('domain %s in table %s rejects the new IDs', type::regtype, rel::regclass)
		FROM linked WHERE CASE WHEN typtype = 'd' AND NOT narrow AND attinhcount = 0
				AND (idgen_catalog.is_trusted(rel) OR NOT EXISTS (
					SELECT FROM pg_constraint k WHERE contypid <> 0 AND idgen_catalog.has_users_code(k.oid)
						AND contypid = type))
			THEN idgen_catalog.distinct_results('$1::' || type::regtype, large_id) IS NULL END
		UNION ALL
		SELECT is_key, format('constraint %I on table %s rejects the new IDs', conname, rel::regclass)
		FROM linked JOIN pg_constraint k ON conrelid = rel AND contype = 'c' AND conislocal AND num = ANY (conkey)
		WHERE pg_get_constraintdef(k.oid) !~ ' NOT ENFORCED$' AND CASE WHEN contype = 'c'
			AND (idgen_catalog.is_trusted(rel) OR NOT idgen_catalog.has_users_code(k.oid))
			THEN idgen_catalog.check_rejects(k.oid, num, large_id)
				AND (cardinality(conkey) = 1 OR NOT idgen_catalog.check_rejects(k.oid, num, 1)) END
	) causes(is_key, cause)
	UNION ALL
	SELECT false, format('The new IDs go to the default partition of %s.', rel::regclass)
	FROM partitions WHERE has_room IS NOT TRUE AND has_default
	UNION ALL
	SELECT false, format('The partition key of %s uses the new IDs. Check that its partitions take them.',
		rel::regclass)
	FROM linked JOIN pg_partitioned_table ON partrelid = rel
	WHERE partstrat <> 'h' AND partattrs[0] <> num
		AND EXISTS (SELECT FROM pg_depend
			WHERE (classid, objid, objsubid, refobjid, deptype) = ('pg_class'::regclass, rel, num, rel, 'i'))
$$;
COMMENT ON FUNCTION idgen_catalog.bound_findings IS 'the partitions, domains and checks that were made for small IDs';

-- A sequence that is kept reaches large values late or never, so harm to those is then only worth a warning.
CREATE FUNCTION idgen_catalog.trial_findings(change idgen_catalog.change, next_id bigint, users_path text)
RETURNS SETOF idgen_catalog.finding
LANGUAGE sql AS $$
	SELECT DISTINCT is_obstacle, CASE WHEN is_obstacle OR message ~ '\.$' THEN message
		ELSE 'Later on, ' || message || '.' END COLLATE "C"
	FROM (
		SELECT * FROM unnest(idgen_catalog.rehearse(change, next_id IS NOT NULL, users_path))
		UNION ALL
		SELECT is_obstacle AND next_id IS NOT NULL, message
		FROM idgen_catalog.expression_findings(change, coalesce(next_id, 2147483648))
		UNION ALL
		SELECT * FROM idgen_catalog.bound_findings(change, next_id) WHERE next_id IS NOT NULL
	) found
	ORDER BY 2
$$;
COMMENT ON FUNCTION idgen_catalog.trial_findings IS
	'all that trials show; the next ID is NULL if the sequences are kept';
