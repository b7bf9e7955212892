-- Guesses by name which narrow columns and arguments hold these IDs without a foreign key.  Names are compared as
-- lower-case words, so that "orderId" is order_id.
WITH names(rel, num, function, name, type) AS (
	SELECT rel, num, NULL::oid, attname::text, atttypid
	FROM columns JOIN pg_class c ON c.oid = rel
	WHERE relkind IN ('r', 'p', 'f') AND attinhcount = 0 AND attidentity = ''
		AND relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
		AND NOT pg_is_other_temp_schema(relnamespace)
		AND (narrow OR atttypid = ANY ('{smallint[], integer[]}'::regtype[]))
		AND (rel, num) NOT IN (SELECT rel, num FROM linked)
		AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = rel AND contype = 'f' AND num = ANY (conkey))
		AND NOT EXISTS (SELECT FROM pg_depend JOIN pg_sequence ON (classid, objid) = ('pg_class'::regclass, seqrelid)
			WHERE (refclassid, refobjid, refobjsubid) = (c.tableoid, rel, num))
	UNION ALL
	SELECT NULL, NULL, p.oid, name, type
	FROM user_functions p, unnest(proargnames, argument_types) arguments(name, type)
	WHERE type = ANY ('{smallint, integer, smallint[], integer[]}'::regtype[]) AND name <> ''
),
spelled(name, words) AS (
	SELECT name, lower(regexp_replace(regexp_replace(name, '([a-z])([A-Z])', '\1_\2', 'g'), '[\s-]+', '_', 'g'))
	FROM (
		SELECT name FROM names UNION SELECT attname FROM linked UNION SELECT relname FROM pg_class WHERE oid = $1
	) known(name)
),
key AS (
	SELECT relname, t.words AS table_words, c.words AS key_words
	FROM pg_class JOIN spelled t ON t.name = relname, spelled c
	WHERE oid = $1 AND c.name = $2
),
-- Frameworks put a prefix before the noun, as in shop_orders.
nouns AS (
	SELECT DISTINCT regexp_replace(noun, plural, singular) AS noun
	FROM key, unnest(ARRAY[table_words, regexp_replace(table_words, '.*_(?=.)', '')]) noun,
		(VALUES ('$', ''), ('s$', ''), ('es$', ''), ('ies$', 'y'), ('people$', 'person')) endings(plural, singular)
	WHERE regexp_replace(noun, plural, singular) <> ''
),
suspects(suspect) AS (
	SELECT noun || joint || ending FROM nouns, key, unnest('{_, ""}'::text[]) joint, unnest(ARRAY['id', key_words]) ending
	UNION
	SELECT words FROM linked JOIN spelled ON name = attname WHERE words NOT IN ('id', 'parent_id')
	UNION
	VALUES ('object_id'), ('record_id'), ('row_id'), ('entity_id')
)
SELECT format('%s is %s and looks like a reference without a foreign key. If it is one, new IDs will overflow it.',
	CASE WHEN function IS NULL THEN 'Column ' || (pg_identify_object('pg_class'::regclass, rel, num)).identity
		ELSE format('Argument %I of %s', name, function::regprocedure) END,
	type::regtype) COLLATE "C"
FROM names JOIN spelled USING (name) LEFT JOIN pg_class home ON home.oid = rel, key
WHERE EXISTS (SELECT FROM suspects, unnest(ARRAY[suspect, suspect || 's']) form
		WHERE right('_' || words, length(form) + 1) = '_' || form)
	OR EXISTS (SELECT FROM nouns WHERE words = noun)
	OR (rel = $1 AND words = 'parent_id')
	OR (name = $2 AND strpos(home.relname, key.relname) > 0)
ORDER BY 1
