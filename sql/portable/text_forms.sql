-- IDs as short text, which sorts like the numbers under the C collation.  A base is 62, or 32 for Crockford's.

CREATE FUNCTION idgen_catalog.digits_of(base integer) RETURNS text IMMUTABLE PARALLEL SAFE
RETURN CASE base
	WHEN 62 THEN '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz'
	WHEN 32 THEN '0123456789ABCDEFGHJKMNPQRSTVWXYZ'
END;
COMMENT ON FUNCTION idgen_catalog.digits_of IS 'the digits of a base, in order';

CREATE FUNCTION idgen_catalog.encode_id(id bigint, base integer, width integer) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	digits text := idgen_catalog.digits_of(base);
	encoded text := '';
BEGIN
	IF id < 0 THEN
		RAISE numeric_value_out_of_range USING MESSAGE = format('ID %s is negative', id),
			DETAIL = 'Masks and text forms hold 63 bits and no sign.',
			HINT = 'Pass a value from 0 to 9223372036854775807.';
	END IF;
	FOR place IN 1 .. width LOOP
		encoded := substr(digits, (id % base)::integer + 1, 1) || encoded;
		id := id / base;
	END LOOP;
	RETURN encoded;
END $$;
COMMENT ON FUNCTION idgen_catalog.encode_id IS 'an ID as so many digits of a base, or an error';

-- As digits_parse() of the extension, but a null width allows any number of digits.  An alphabet whose letters are all
-- of one case is read in either.  Crockford's also takes I, L and O for digits, and ignores spaces and hyphens.
CREATE FUNCTION idgen_catalog.digits_parse(given text, name text, alphabet text, width integer,
	OUT digits text, OUT problem text)
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
	pasted record;
	plain text COLLATE "C";
	separators text := '';
	rest text COLLATE "C";
BEGIN
	-- Most IDs come as they were written.
	IF octet_length(given) = width AND octet_length(ltrim(given, alphabet)) = 0 THEN
		digits := given;
		RETURN;
	END IF;

	PERFORM idgen_catalog.check_length(given, name);
	pasted := idgen_catalog.unpasted(given);
	plain := pasted.plain;
	IF alphabet COLLATE "C" = idgen_catalog.digits_of(32) THEN
		plain := translate(upper(plain), 'ILO', '110');
		separators := ' -';
	ELSIF alphabet COLLATE "C" !~ 'A' THEN
		plain := lower(plain);
	END IF;

	rest := ltrim(plain, alphabet || separators);
	digits := translate(plain, separators, '');
	problem := CASE
		WHEN rest <> '' THEN idgen_catalog.character_name(given, pasted.skipped + length(plain) - length(rest) + 1)
			|| ', is not in the alphabet.'
		WHEN length(digits) <> width THEN format('Its number of digits is %s.', length(digits))
		WHEN length(digits) = 0 THEN 'It is empty: it has no digits.'
	END;
END $$;
COMMENT ON FUNCTION idgen_catalog.digits_parse IS 'the digits of a pasted ID, and what is wrong with it or null';

CREATE FUNCTION idgen_catalog.decode_id(encoded text, base integer, width integer) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	digits text COLLATE "C" := idgen_catalog.digits_of(base);
	given text COLLATE "C" := encoded;
	parsed record;
	digit integer;
	id bigint := 0;
BEGIN
	-- Most IDs come as they were written.
	IF octet_length(given) <> width OR ltrim(given, digits) <> '' THEN
		parsed := idgen_catalog.digits_parse(given, 'encoded ID', digits, NULL);
		IF parsed.problem IS NOT NULL THEN
			RAISE invalid_text_representation USING MESSAGE = format('invalid Base%s ID: "%s"', base, encoded),
				DETAIL = parsed.problem,
				HINT = CASE base WHEN 62 THEN 'Write it with 0 to 9, A to Z and a to z.'
					ELSE 'Write it with 0 to 9 and the letters other than U. Spaces and hyphens are ignored.' END;
		END IF;
		given := parsed.digits;
	END IF;

	FOR place IN 1 .. length(given) LOOP
		digit := strpos(digits, substr(given, place, 1)) - 1;
		IF id > (idgen_catalog.ones(63) - digit) / base THEN
			RAISE numeric_value_out_of_range USING MESSAGE = format('Base%s ID "%s" is out of range', base, encoded),
				DETAIL = format('The greatest is "%s", which is 2^63 - 1.',
					idgen_catalog.encode_id(idgen_catalog.ones(63), base, width)),
				HINT = format('Check that it is Base%s, and has no extra characters.', base);
		END IF;
		id := id * base + digit;
	END LOOP;
	RETURN id;
END $$;
COMMENT ON FUNCTION idgen_catalog.decode_id IS 'the ID that is written in a base, or an error';

CREATE FUNCTION snowflake_to_base62(id bigint) RETURNS text IMMUTABLE STRICT PARALLEL SAFE
RETURN idgen_catalog.encode_id(id, 62, 11);
CREATE FUNCTION snowflake_from_base62(encoded text) RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
RETURN idgen_catalog.decode_id(encoded, 62, 11);
COMMENT ON FUNCTION snowflake_to_base62(bigint) IS 'an ID as 11 characters of 0-9A-Za-z';
COMMENT ON FUNCTION snowflake_from_base62(text) IS 'the ID that is written in Base62';

CREATE FUNCTION snowflake_to_base32(id bigint) RETURNS text IMMUTABLE STRICT PARALLEL SAFE
RETURN idgen_catalog.encode_id(id, 32, 13);
CREATE FUNCTION snowflake_from_base32(encoded text) RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
RETURN idgen_catalog.decode_id(encoded, 32, 13);
COMMENT ON FUNCTION snowflake_to_base32(bigint) IS 'an ID as 13 characters of Crockford''s Base32';
COMMENT ON FUNCTION snowflake_from_base32(text) IS 'the ID that is written in Crockford''s Base32';
