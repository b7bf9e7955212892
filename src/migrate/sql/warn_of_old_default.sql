SELECT warning FROM (
	SELECT 1, format('currval() and lastval() no longer give the ID of a new row; use INSERT ... RETURNING. '
		'Sequence %s stays, but the column no longer draws from it.', sequence::regclass)
	FROM old_sequences
	UNION ALL
	SELECT 2, format('Sequence %s still fills %s, so that currval() can give one of those IDs.', sequence::regclass,
		string_agg(identity, ', ' ORDER BY identity COLLATE "C"))
	FROM old_sequences JOIN pg_depend ON (refclassid, refobjid) = ('pg_class'::regclass, sequence)
		JOIN pg_attrdef a ON (classid, objid) = (a.tableoid, a.oid),
		pg_identify_object('pg_class'::regclass, adrelid, adnum)
	WHERE (adrelid, adnum) NOT IN (SELECT rel, num FROM target)
	GROUP BY sequence
	UNION ALL
	SELECT 3, format('GENERATED ALWAYS no longer guards %s.%I: INSERT and UPDATE can set any value.', rel::regclass, $2)
	FROM target JOIN identities USING (rel)
	WHERE attidentity = 'a'
	UNION ALL
	SELECT DISTINCT 4, format('The default was %s.', old_default)
	FROM target
	WHERE NOT has_snowflakes AND old_default !~ '^nextval\(''[^'']*''::regclass\)$'
	UNION ALL
	SELECT 5, format('The column refers to %s by the foreign key %I, which a new ID would violate. You may have meant '
		'to adopt that table''s key.', confrelid::regclass, conname)
	FROM target JOIN pg_constraint ON conrelid = rel AND num = ANY (conkey)
	WHERE contype = 'f' AND rel = $1 AND confrelid <> $1 AND conparentid = 0 AND NOT has_snowflakes
) warnings(step, warning)
ORDER BY step, warning COLLATE "C"
