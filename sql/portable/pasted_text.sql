-- Text that has been through a mail, a chat or a word processor.  It is read as UTF-8 and under the C collation, so
-- that no result depends on the database.  The callers set the search_path, and limit the length first.

-- ASCII needs no conversion, and one server encoding has none to UTF-8.
CREATE FUNCTION idgen_catalog.utf8(given text) RETURNS bytea STABLE STRICT PARALLEL SAFE
RETURN convert_to(given, CASE WHEN given COLLATE "C" ~ '^[[:ascii:]]*$' THEN getdatabaseencoding() ELSE 'UTF8' END);
COMMENT ON FUNCTION idgen_catalog.utf8 IS 'the bytes of a text in UTF-8';

CREATE FUNCTION idgen_catalog.check_length(given text, name text) RETURNS void
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE AS $$
BEGIN
	IF octet_length(given) > 1000 OR length(idgen_catalog.utf8(given)) > 1000 THEN
		RAISE invalid_parameter_value USING MESSAGE = name || ' is too long', DETAIL = 'The limit is 1000 bytes.',
			HINT = 'Check that it is the value that you meant to pass.';
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.check_length IS 'raises an error if a text is far too long for an ID';

CREATE FUNCTION idgen_catalog.code_points(given text) RETURNS integer[] LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
AS $$
DECLARE
	bytes bytea := idgen_catalog.utf8(given);
	codes integer[] := '{}';
	byte integer;
BEGIN
	FOR place IN 0 .. length(bytes) - 1 LOOP
		byte := get_byte(bytes, place);
		IF byte >> 6 = 2 THEN
			codes[cardinality(codes)] := (codes[cardinality(codes)] << 6) | (byte & 63);
		ELSE
			codes := codes || (byte & CASE WHEN byte < 128 THEN 127 WHEN byte < 224 THEN 31 WHEN byte < 240 THEN 15
				ELSE 7 END);
		END IF;
	END LOOP;
	RETURN codes;
END $$;
COMMENT ON FUNCTION idgen_catalog.code_points IS 'the Unicode numbers of a text''s characters';

-- The numbers are in hexadecimal, as in Unicode's charts and in scan_character() of the extension.
CREATE FUNCTION idgen_catalog.plain_character(code integer) RETURNS text IMMUTABLE PARALLEL SAFE
RETURN CASE
	WHEN code BETWEEN x'0020'::integer AND x'007f'::integer THEN chr(code)
	-- The full-width forms of East Asian keyboards are in ASCII's order.
	WHEN code BETWEEN x'ff01'::integer AND x'ff5e'::integer THEN chr(code - x'ff01'::integer + ascii('!'))
	WHEN code BETWEEN x'0009'::integer AND x'000d'::integer OR code BETWEEN x'2000'::integer AND x'200f'::integer
		OR code BETWEEN x'2028'::integer AND x'202f'::integer OR code BETWEEN x'205f'::integer AND x'2069'::integer
		OR code IN (x'00a0'::integer, x'00ad'::integer, x'3000'::integer, x'feff'::integer) THEN ' '
	WHEN code BETWEEN x'2010'::integer AND x'2015'::integer OR code = x'2212'::integer THEN '-'
	WHEN code BETWEEN x'2018'::integer AND x'201b'::integer THEN ''''
	WHEN code BETWEEN x'201c'::integer AND x'201f'::integer OR code IN (x'00ab'::integer, x'00bb'::integer) THEN '"'
	ELSE chr(1)
END;
COMMENT ON FUNCTION idgen_catalog.plain_character IS 'the ASCII character that one stands for, or chr(1) if none';

CREATE FUNCTION idgen_catalog.unpasted(given text, OUT plain text, OUT skipped integer)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE AS $$
DECLARE
	rest text COLLATE "C" := given;
BEGIN
	IF rest !~ '^[ -~]*$' THEN
		rest := (SELECT string_agg(idgen_catalog.plain_character(code), '' ORDER BY place)
			FROM unnest(idgen_catalog.code_points(given)) WITH ORDINALITY AS characters (code, place));
	END IF;

	skipped := 0;
	LOOP
		skipped := skipped + length(rest) - length(ltrim(rest));
		rest := btrim(rest);
		EXIT WHEN length(rest) < 2
			OR left(rest, 1) || right(rest, 1) NOT IN ('""', '''''', '``', '()', '{}', '[]', '<>');
		skipped := skipped + 1;
		rest := substr(rest, 2, length(rest) - 2);
	END LOOP;
	plain := rest;
END $$;
COMMENT ON FUNCTION idgen_catalog.unpasted IS
	'a text in plain characters, without the blanks, quotes and brackets around it, and how many of those came first';

CREATE FUNCTION idgen_catalog.character_name(given text, place integer) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE AS $$
DECLARE
	code integer := (idgen_catalog.code_points(given))[place];
	hex text := upper(to_hex(code) COLLATE "C");
BEGIN
	IF code BETWEEN ascii(' ') AND ascii('~') THEN
		RETURN format('Character %s, "%s"', place, chr(code));
	END IF;
	RETURN format('Character %s, U+%s', place, lpad(hex, greatest(length(hex), 4), '0'));
END $$;
COMMENT ON FUNCTION idgen_catalog.character_name IS 'one of a text''s characters, as an error''s detail names it';
