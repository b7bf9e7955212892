-- What snowflake_at() keeps from one call to the next in a transaction.  To drop it only wastes numbers.
--
-- It is kept in a setting.  Any role can change a setting, and a rollback to a savepoint brings an old value back, so a
-- value is believed only if its hash is the session's currval() of past_seal.  Other roles cannot set that sequence,
-- and no rollback takes it back.

CREATE FUNCTION idgen_catalog.seal_of(caller text) RETURNS bigint
RETURN ('x' || encode(sha256(textsend(concat(pg_current_xact_id(), idgen_catalog.current_settings(), caller))), 'hex'))
	::bit(64)::bigint;
COMMENT ON FUNCTION idgen_catalog.seal_of IS 'a hash of a caller''s state, this transaction and the settings';

CREATE FUNCTION idgen_catalog.keep_caller(caller idgen_catalog.past_caller) RETURNS bigint
RETURN setval('idgen_catalog.past_seal',
	idgen_catalog.seal_of(set_config('idgen_catalog.past_caller', caller::text, true)));
COMMENT ON FUNCTION idgen_catalog.keep_caller IS 'keeps a caller''s state for this transaction, and returns the seal';

CREATE FUNCTION idgen_catalog.kept_caller() RETURNS idgen_catalog.past_caller LANGUAGE plpgsql AS $$
DECLARE
	kept text := coalesce(current_setting('idgen_catalog.past_caller', true), '');
	caller idgen_catalog.past_caller;
BEGIN
	IF kept <> '' AND idgen_catalog.seal_of(kept) = currval('idgen_catalog.past_seal') THEN
		caller := kept::idgen_catalog.past_caller;
	END IF;

	-- The value could have been set again after a rollback of its allotments.  The latest of them is the first to go.
	RETURN CASE WHEN pg_xact_status(caller.allotted_by) = 'in progress' THEN caller END;
END $$;
COMMENT ON FUNCTION idgen_catalog.kept_caller() IS 'what keep_caller() was last given, if that still holds, or null';

CREATE FUNCTION idgen_catalog.advance_caller(caller INOUT idgen_catalog.past_caller, tick bigint) LANGUAGE plpgsql AS $$
BEGIN
	caller.owned := caller.owned * idgen_catalog.shared_numbers(idgen_catalog.current_layout(), caller.tick, tick);
	caller.tick := tick;
	caller.number := idgen_catalog.tier_share(idgen_catalog.current_layout());
END $$;
COMMENT ON FUNCTION idgen_catalog.advance_caller IS 'goes on to a later tick, with the numbers that are ours there too';

-- A run of equal times takes an eighth more numbers at a time than it has.
CREATE FUNCTION idgen_catalog.supply_caller(caller INOUT idgen_catalog.past_caller) LANGUAGE plpgsql AS $$
DECLARE
	layout idgen_catalog.layout := idgen_catalog.current_layout();
	allotment record := idgen_catalog.allot_numbers(layout, caller.tick, caller.number, 1 + caller.ties / 8);
BEGIN
	IF allotment.numbers IS NOT NULL THEN
		caller.owned := caller.owned + multirange(allotment.numbers);
		caller.allotted_by := allotment.allotted_by;
	ELSE
		caller := idgen_catalog.advance_caller(caller, caller.tick + idgen_catalog.steps_to_free(layout, caller.tick,
			idgen_catalog.ones(layout.sequence_bits), 1, 0,
			greatest(idgen_catalog.last_past_tick(layout, clock_timestamp()) - caller.tick, 0)));
		PERFORM idgen_catalog.wait_for_past_tick(layout, caller.tick);
	END IF;
END $$;
COMMENT ON FUNCTION idgen_catalog.supply_caller IS 'allots more numbers, or else goes on to a tick that has room';
