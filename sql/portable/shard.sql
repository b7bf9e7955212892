-- Lamping and Veach's jump consistent hash, of the mixed bits of an ID.  Users store and compute these results
-- elsewhere, so they must never change; docs/reference.md has the algorithm.  A bigint stands for its 64 bits,
-- unsigned.

CREATE FUNCTION idgen_catalog.low_half(bits bigint) RETURNS bigint IMMUTABLE PARALLEL SAFE RETURN (bits << 32) >> 32;
COMMENT ON FUNCTION idgen_catalog.low_half IS 'the low 32 bits, with a sign';

CREATE FUNCTION idgen_catalog.high_half(bits bigint) RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN ((bits >> 31) + 1) >> 1;
COMMENT ON FUNCTION idgen_catalog.high_half IS 'how many times 2^32 must be added to the low half to give the whole';

-- A product of bigints raises an error where this must wrap around.  Products of signed halves fit, and so does their
-- sum, unless both halves of b are near 2^31.
CREATE FUNCTION idgen_catalog.multiply_add(a bigint, b bigint, addend integer) RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN ((idgen_catalog.high_half(a) * idgen_catalog.low_half(b) + idgen_catalog.low_half(a) * idgen_catalog.high_half(b)
		+ ((idgen_catalog.low_half(a) * idgen_catalog.low_half(b) + addend) >> 32)) << 32)
	| ((idgen_catalog.low_half(a) * idgen_catalog.low_half(b) + addend) & idgen_catalog.ones(32));
COMMENT ON FUNCTION idgen_catalog.multiply_add IS 'the low 64 bits of a * b + addend';

CREATE FUNCTION idgen_catalog.top_31_bits(bits bigint) RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN (bits >> 33) & idgen_catalog.ones(31);
COMMENT ON FUNCTION idgen_catalog.top_31_bits IS 'an unsigned shift to the right by 33';

CREATE FUNCTION snowflake_shard(id bigint, shards integer) RETURNS integer
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	state bigint := id;
	shard bigint;
	jump bigint := 0;
BEGIN
	IF shards < 1 THEN
		RAISE invalid_parameter_value USING MESSAGE = format('number of shards %s is not positive', shards),
			DETAIL = 'Valid values run from 1 to 2147483647.', HINT = 'Pass the ID first, then the number of shards.';
	END IF;

	-- MurmurHash3's finalizer.
	state := idgen_catalog.multiply_add(state # idgen_catalog.top_31_bits(state), x'ff51afd7ed558ccd'::bigint, 0);
	state := idgen_catalog.multiply_add(state # idgen_catalog.top_31_bits(state), x'c4ceb9fe1a85ec53'::bigint, 0);
	state := state # idgen_catalog.top_31_bits(state);

	WHILE jump < shards LOOP
		shard := jump;
		state := idgen_catalog.multiply_add(state, 2862933555777941757, 1);
		jump := ((shard + 1) << 31) / (idgen_catalog.top_31_bits(state) + 1);
	END LOOP;
	RETURN shard;
END $$;
COMMENT ON FUNCTION snowflake_shard(bigint, integer) IS
	'an ID''s shard, from 0 to shards - 1, by jump consistent hashing';
