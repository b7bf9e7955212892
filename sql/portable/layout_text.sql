-- Reads layouts as people type them, and writes them in one fixed form, as src/snowflake/layout_text.c does.

-- include sql/portable/layout_values.sql

CREATE FUNCTION idgen_catalog.reject_layout(given text, state text, detail text, hint text
	DEFAULT 'Write a preset, key=value pairs, or a preset followed by pairs, as in "default machine=6 sequence=16".')
RETURNS void LANGUAGE plpgsql PARALLEL SAFE AS $$
BEGIN
	RAISE USING ERRCODE = state, DETAIL = detail, HINT = hint, MESSAGE = 'invalid snowflake layout'
		|| CASE WHEN octet_length(given) > 1000 THEN '' ELSE ': "' || given || '"' END;
END $$;
COMMENT ON FUNCTION idgen_catalog.reject_layout IS 'raises the error for a text that is no layout';

CREATE FUNCTION idgen_catalog.plain_layout(given text) RETURNS text LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
	pasted record;
	plain text;
BEGIN
	IF octet_length(given) > 1000 THEN
		PERFORM idgen_catalog.reject_layout(given, '22023', 'The text is longer than 1000 bytes.');
	END IF;
	pasted := idgen_catalog.unpasted(given);
	IF strpos(pasted.plain, chr(1)) > 0 THEN
		PERFORM idgen_catalog.reject_layout(given, '22P02', format('%s, has no place in a layout.',
			idgen_catalog.character_name(given, pasted.skipped + strpos(pasted.plain, chr(1)))));
	END IF;

	plain := btrim(pasted.plain, ',; ''"');
	IF plain = '' THEN
		PERFORM idgen_catalog.reject_layout(given, '22P02', 'The text is empty.');
	END IF;
	RETURN plain;
END $$;
COMMENT ON FUNCTION idgen_catalog.plain_layout IS 'the text of a layout, unwrapped and in ASCII, or an error';

CREATE FUNCTION idgen_catalog.checked_preset(given text, name text) RETURNS idgen_catalog.layout
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
	preset idgen_catalog.layout := idgen_catalog.layout_preset(coalesce(nullif(lower(name), ''), 'default'));
BEGIN
	IF preset IS NULL AND name ~ '[,; :]' THEN
		PERFORM idgen_catalog.reject_layout(given, '22P02',
			format('"%s" is neither a preset nor a key=value pair.', name));
	ELSIF preset IS NULL THEN
		PERFORM idgen_catalog.reject_layout(given, '22P02', format('There is no preset "%s".', name),
			'The presets are default, js53, twitter, discord, instagram, mastodon, sonyflake, sonyflake2, pgedge, '
			'tsid and snowid.');
	END IF;
	RETURN preset;
END $$;
COMMENT ON FUNCTION idgen_catalog.checked_preset IS 'the preset that a layout begins with, if any, or else the default';

-- A bare epoch is Unix milliseconds.  One that could as well be seconds is far more often meant so.
CREATE FUNCTION idgen_catalog.checked_value(given text, key text, written text) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
	value numeric := idgen_catalog.read_value(key, lower(written));
BEGIN
	IF value IS NULL THEN
		PERFORM idgen_catalog.reject_layout(given, '22P02', format('"%s" is not a valid value for "%s".', written, key),
			idgen_catalog.hint_for_key(key));
	ELSIF NOT value <@ idgen_catalog.range_of_key(key) THEN
		PERFORM idgen_catalog.reject_layout(given, '22023', format('"%s" is out of range for "%s".', written, key),
			idgen_catalog.hint_for_key(key));
	ELSIF key = 'epoch' AND value <> 0 AND value * 1000 <@ idgen_catalog.range_of_key(key)
		AND idgen_catalog.read_integer(written) IS NOT NULL
	THEN
		PERFORM idgen_catalog.reject_layout(given, '22023',
			format('The epoch "%s" looks like seconds, which give %s. Milliseconds give %s.', written,
				idgen_catalog.date_text(value::bigint * 1000), idgen_catalog.date_text(value::bigint)),
			'Give the date, or add the unit s or ms. If idgen 0.1.0 has issued IDs with this layout, it is ms.');
	END IF;
	RETURN value;
END $$;
COMMENT ON FUNCTION idgen_catalog.checked_value IS 'the value of a key, or an error';

CREATE FUNCTION idgen_catalog.checked_widths(given text, layout idgen_catalog.layout) RETURNS idgen_catalog.layout
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
	bits integer := layout.time_bits + layout.machine_bits + layout.sequence_bits;
BEGIN
	IF bits > 63 THEN
		PERFORM idgen_catalog.reject_layout(given, '22023',
			format('time=%s, machine=%s and sequence=%s make %s bits, and at most 63 fit a non-negative bigint.',
				layout.time_bits, layout.machine_bits, layout.sequence_bits, bits), 'Take bits from another field.');
	ELSIF layout.region_bits > layout.machine_bits THEN
		PERFORM idgen_catalog.reject_layout(given, '22023',
			format('region=%s is more than machine=%s, which it is part of.', layout.region_bits, layout.machine_bits),
			idgen_catalog.hint_for_key('region'));
	END IF;
	RETURN layout;
END $$;
COMMENT ON FUNCTION idgen_catalog.checked_widths IS 'a layout whose fields fit, or an error';

-- A key is the last word before an equals sign.  That lets a value have spaces in it, with no need for quotes.
CREATE FUNCTION idgen_catalog.read_layout(given text) RETURNS idgen_catalog.layout
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	keys CONSTANT text[] := '{epoch, tick, time, machine, region, sequence, order}';
	pieces text[] := string_to_array(idgen_catalog.plain_layout(given), '=');
	numbers bigint[] := array_fill(NULL::bigint, ARRAY[7]);
	preset idgen_catalog.layout;
	key text;
	next_key text;
	written text;
	place integer;
BEGIN
	FOR i IN 1..cardinality(pieces) LOOP
		written := rtrim(pieces[i]);
		next_key := CASE i WHEN cardinality(pieces) THEN ''
			ELSE split_part(translate(written, ',;', '  '), ' ', -1) END;
		written := btrim(left(written, length(written) - length(next_key)), ',; ''"');
		place := array_position(keys, lower(key));
		IF i = 1 THEN
			preset := idgen_catalog.checked_preset(given, written);
		ELSIF place IS NULL THEN
			PERFORM idgen_catalog.reject_layout(given, '22P02', format('There is no key "%s".', key),
				'The keys are epoch, tick, time, machine, region, sequence and order.');
		ELSIF numbers[place] IS NOT NULL THEN
			PERFORM idgen_catalog.reject_layout(given, '22P02', format('The key "%s" is given twice.', keys[place]),
				'Give each key once.');
		ELSE
			numbers[place] := idgen_catalog.checked_value(given, keys[place], written);
		END IF;
		key := next_key;
	END LOOP;

	-- The preset's region bits may not fit a machine field of another width.
	RETURN idgen_catalog.checked_widths(given, ROW(coalesce(numbers[1], preset.epoch_ms),
		coalesce(numbers[2], preset.tick_ms), coalesce(numbers[3], preset.time_bits),
		coalesce(numbers[4], preset.machine_bits),
		coalesce(numbers[5], CASE WHEN numbers[4] IS NULL THEN preset.region_bits ELSE 0 END),
		coalesce(numbers[6], preset.sequence_bits), coalesce(numbers[7] = 1, preset.sequence_first)
	)::idgen_catalog.layout);
END $$;
COMMENT ON FUNCTION idgen_catalog.read_layout IS 'the fields of a layout in any form, or an error';

-- A restore runs this when it creates a table that has a layout in a generated column or a partition key.  pg_dump
-- cannot see what PL/pgSQL calls, so "needs" names that, and has no other use.
--
-- The low cost lets snowflake_during() be inlined when its layout is a parameter.  The caller's collation could have
-- its own letter case, or forbid regular expressions.
CREATE FUNCTION idgen_catalog.parse_layout(layout text, needs regproc[] DEFAULT ARRAY[
	'idgen_catalog.layout_preset', 'idgen_catalog.read_layout', 'idgen_catalog.plain_layout', 'idgen_catalog.unpasted',
	'idgen_catalog.utf8', 'idgen_catalog.code_points', 'idgen_catalog.plain_character', 'idgen_catalog.checked_preset',
	'idgen_catalog.checked_value', 'idgen_catalog.read_value', 'idgen_catalog.range_of_key',
	'idgen_catalog.checked_widths']::regproc[])
RETURNS idgen_catalog.layout LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 5 AS $$
BEGIN
	RETURN coalesce(idgen_catalog.layout_preset(layout COLLATE pg_catalog."C"),
		idgen_catalog.read_layout(layout COLLATE pg_catalog."C"));
END $$;
COMMENT ON FUNCTION idgen_catalog.parse_layout IS 'the fields of a layout, or an error';

CREATE FUNCTION idgen_catalog.layout_text(layout idgen_catalog.layout) RETURNS snowflake_layout
IMMUTABLE STRICT PARALLEL SAFE
RETURN format('epoch=%s tick=%sms time=%s machine=%s region=%s sequence=%s order=%s',
	idgen_catalog.date_text(layout.epoch_ms), layout.tick_ms, layout.time_bits, layout.machine_bits, layout.region_bits,
	layout.sequence_bits, CASE WHEN layout.sequence_first THEN 'sequence-machine' ELSE 'machine-sequence' END);
COMMENT ON FUNCTION idgen_catalog.layout_text IS 'a layout with every pair, as the extension writes it';
