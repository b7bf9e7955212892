-- What sql/extension/backfill.sql needs of each edition, besides snowflake_at().

CREATE FUNCTION idgen_catalog.could_be_given(layout idgen_catalog.layout, id bigint, last_tick bigint) RETURNS boolean
IMMUTABLE RETURN idgen_catalog.machine_id_of(layout, id) = idgen_catalog.ones(layout.machine_bits)
	AND idgen_catalog.sequence_of(layout, id) >= idgen_catalog.tier_share(layout)
	AND idgen_catalog.tick_of(layout, id) BETWEEN 0 AND last_tick;
COMMENT ON FUNCTION idgen_catalog.could_be_given IS 'whether snowflake_at() can give this ID by that tick';

-- Any role may call this, so it must not use up ticks that are yet to come.  An allotment that covers the ID is not
-- enough, since it leaves the numbers below it free.
CREATE FUNCTION idgen_catalog.note_past_id(id bigint) RETURNS void
LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
	layout idgen_catalog.layout := idgen_catalog.current_layout();
	number bigint := idgen_catalog.sequence_of(layout, id);
	tier integer := idgen_catalog.tier_of(layout, number);
	block bigint := idgen_catalog.block_of(layout, idgen_catalog.tick_of(layout, id), tier);
	count bigint := number + 1 - tier * idgen_catalog.tier_share(layout);
BEGIN
	PERFORM idgen_catalog.require_writable('idgen_backfill()');
	IF idgen_catalog.could_be_given(layout, id, idgen_catalog.last_past_tick(layout, clock_timestamp())) THEN
		INSERT INTO idgen_catalog.past_ids (first_id, used) SELECT block, count WHERE NOT EXISTS (
			SELECT FROM idgen_catalog.past_ids WHERE first_id = block AND used >= count AND allotted_from IS NULL);

		-- The ID may have a number that this transaction owns.
		PERFORM set_config('idgen_catalog.past_caller', '', true);
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.note_past_id(bigint) IS 'keeps snowflake_at() from giving an ID that is in use';

-- note_past_id() adds a row whenever it meets a higher number, so it is given only the highest of each block.
CREATE FUNCTION idgen_catalog.note_column(tbl regclass, col name) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
	EXECUTE format($query$
		SELECT count(idgen_catalog.note_past_id(idgen_catalog.past_id($1, tick, number)))
		FROM (
			SELECT min(tick), max(number)
			FROM (
				SELECT idgen_catalog.tick_of($1, id), idgen_catalog.sequence_of($1, id)
				FROM (SELECT %I::bigint FROM %s) ids (id)
				WHERE idgen_catalog.could_be_given($1, id, $2)) fields (tick, number)
			GROUP BY idgen_catalog.block_of($1, tick, idgen_catalog.tier_of($1, number))) highest (tick, number)$query$,
		col, tbl)
	USING idgen_catalog.current_layout(),
		idgen_catalog.last_past_tick(idgen_catalog.current_layout(), clock_timestamp());
END $$;
COMMENT ON FUNCTION idgen_catalog.note_column(regclass, name) IS 'puts the IDs that a column has on record';

CREATE FUNCTION idgen_catalog.column_epoch(tbl regclass, col name) RETURNS timestamptz
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
BEGIN
	-- A column with no default has that of its domain.
	PERFORM idgen_catalog.check_named_layout(call[1], idgen_catalog.current_settings())
	FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
		LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum,
		regexp_matches(coalesce(pg_get_expr(adbin, adrelid), pg_get_expr(typdefaultbin, 0)),
			$pattern$\.snowflake_next\((?:layout => )?\(*'([^']*)'::$pattern$, 'g') call
	WHERE attrelid = tbl AND attname = col;
	RETURN idgen_catalog.from_unix_ms((idgen_catalog.current_layout()).epoch_ms);
END $$;
COMMENT ON FUNCTION idgen_catalog.column_epoch(regclass, name) IS
	'the database''s epoch, or an error if the column''s default names another layout';
