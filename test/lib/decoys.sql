-- Functions and operators that win over the server's wherever a call needs a cast or is variadic.  Each raises an error.
DO $$
DECLARE
	types text[] := '{text, name, oid, regclass, regnamespace, regrole, integer, bigint, "\"char\"", "text[]"}';
	body text := 'LANGUAGE plpgsql AS $f$BEGIN RAISE ''a decoy was called''; END$f$';
	call text;
	statements text[];
	statement text;
BEGIN
	FOREACH call IN ARRAY ARRAY['format', 'concat', 'concat_ws', 'array_to_string', 'pg_extension_config_dump'] LOOP
		statements := statements
			|| ARRAY(SELECT format('CREATE FUNCTION %s(text, %s) RETURNS text %s', call, a, body) FROM unnest(types) a)
			|| ARRAY(SELECT format('CREATE FUNCTION %s(text, %s, %s) RETURNS text %s', call, a, b, body)
				FROM unnest(types) a, unnest(types) b);
	END LOOP;
	FOREACH call IN ARRAY ARRAY['unnest', 'quote_ident', 'aclexplode', 'current_setting'] LOOP
		statements := statements
			|| ARRAY(SELECT format('CREATE FUNCTION %s(%s) RETURNS text %s', call, a, body) FROM unnest(types) a);
	END LOOP;
	statements := statements
		|| ARRAY(SELECT format('CREATE FUNCTION decoy(%s, %s) RETURNS boolean %s', a, b, body)
			FROM unnest(types) a, unnest(types) b)
		|| ARRAY(SELECT format('CREATE OPERATOR %s (LEFTARG = %s, RIGHTARG = %s, FUNCTION = decoy)', operator, a, b)
			FROM unnest(types) a, unnest(types) b, unnest('{=, <>, ||}'::text[]) operator);
	FOREACH statement IN ARRAY statements LOOP
		EXECUTE statement;
	END LOOP;
END $$;
