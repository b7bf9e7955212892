-- Nano IDs.  The checks are IMMUTABLE, so that the planner makes them once for constant arguments.

CREATE FUNCTION idgen_catalog.checked_nanoid_size(size integer) RETURNS integer
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	IF size NOT BETWEEN 1 AND 1024 THEN
		RAISE invalid_parameter_value USING MESSAGE = format('size %s is out of range', size),
			DETAIL = 'Valid values run from 1 to 1024.',
			HINT = 'Pass the number of characters that an ID should have.';
	END IF;
	RETURN size;
END $$;
COMMENT ON FUNCTION idgen_catalog.checked_nanoid_size IS 'the size of a Nano ID, or an error';

CREATE FUNCTION idgen_catalog.checked_alphabet(alphabet text) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	characters text[] COLLATE "C" := string_to_array(left(alphabet COLLATE "C", 257), NULL);
	first_place integer;
BEGIN
	IF cardinality(characters) NOT BETWEEN 2 AND 256 THEN
		RAISE invalid_parameter_value
			USING MESSAGE = 'alphabet is too ' || CASE WHEN cardinality(characters) < 2 THEN 'short' ELSE 'long' END,
			DETAIL = 'It must have from 2 to 256 characters.', HINT = 'List each character that an ID may hold, once.';
	END IF;
	FOR place IN 2 .. cardinality(characters) LOOP
		first_place := array_position(characters, characters[place]);
		IF first_place < place THEN
			RAISE invalid_parameter_value USING MESSAGE = format('alphabet repeats "%s"', characters[place]),
				DETAIL = format('It is character %s and character %s.', first_place, place),
				HINT = 'List each character once. A range such as a-z is not expanded.';
		END IF;
	END LOOP;
	RETURN characters;
END $$;
COMMENT ON FUNCTION idgen_catalog.checked_alphabet IS 'the characters of an alphabet, or an error';

-- Bytes 6 and 8 of a UUID hold its version and its variant, so they are passed over.  So are the highest values of a
-- byte, whose remainders would give the first characters one chance more than the others.
CREATE FUNCTION idgen_catalog.pick_characters(size integer, characters text[]) RETURNS text
LANGUAGE plpgsql STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	choices integer := cardinality(characters);
	picked text := '';
	noise bytea;
BEGIN
	WHILE length(picked) < size LOOP
		noise := uuid_send(gen_random_uuid());
		FOR place IN 0 .. 15 LOOP
			IF place NOT IN (6, 8) AND get_byte(noise, place) < 256 - 256 % choices THEN
				picked := picked || characters[get_byte(noise, place) % choices + 1];
			END IF;
		END LOOP;
	END LOOP;
	RETURN left(picked, size);
END $$;
COMMENT ON FUNCTION idgen_catalog.pick_characters IS 'so many of up to 256 characters, all equally likely';

CREATE FUNCTION nanoid_next(size integer DEFAULT 21,
	alphabet text DEFAULT 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-') RETURNS text
STRICT PARALLEL SAFE
RETURN idgen_catalog.pick_characters(idgen_catalog.checked_nanoid_size(size), idgen_catalog.checked_alphabet(alphabet));
COMMENT ON FUNCTION nanoid_next(integer, text) IS 'a Nano ID: random characters of an alphabet';
