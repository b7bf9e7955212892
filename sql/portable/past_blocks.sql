-- The blocks of ticks and sequence numbers that share a counter.  They are those of the extension, and
-- src/migrate/past_ids.h explains them.  The planner inlines all of this.

CREATE FUNCTION idgen_catalog.last_tier(layout idgen_catalog.layout) RETURNS integer IMMUTABLE
RETURN least((1::bigint << layout.sequence_bits) / 2, 16);
COMMENT ON FUNCTION idgen_catalog.last_tier IS 'the tier that has a counter for each tick';

CREATE FUNCTION idgen_catalog.tier_share(layout idgen_catalog.layout) RETURNS bigint IMMUTABLE
RETURN (1::bigint << layout.sequence_bits) / 2 / greatest(idgen_catalog.last_tier(layout), 1);
COMMENT ON FUNCTION idgen_catalog.tier_share IS 'how many numbers each earlier tier has, and the first to be given';

CREATE FUNCTION idgen_catalog.tier_of(layout idgen_catalog.layout, number bigint) RETURNS integer IMMUTABLE
RETURN least(number / greatest(idgen_catalog.tier_share(layout), 1), idgen_catalog.last_tier(layout));
COMMENT ON FUNCTION idgen_catalog.tier_of IS 'the tier of a sequence number';

CREATE FUNCTION idgen_catalog.tier_end(layout idgen_catalog.layout, tier integer) RETURNS bigint IMMUTABLE
RETURN CASE WHEN tier < idgen_catalog.last_tier(layout) THEN (tier + 1) * idgen_catalog.tier_share(layout)
	ELSE 1::bigint << layout.sequence_bits END;
COMMENT ON FUNCTION idgen_catalog.tier_end IS 'the number after a tier''s last';

CREATE FUNCTION idgen_catalog.past_id(layout idgen_catalog.layout, tick bigint, number bigint) RETURNS bigint IMMUTABLE
RETURN idgen_catalog.id_of(layout, tick, idgen_catalog.ones(layout.machine_bits), number);
COMMENT ON FUNCTION idgen_catalog.past_id IS 'the ID with these fields and the highest machine ID';

CREATE FUNCTION idgen_catalog.block_of(layout idgen_catalog.layout, tick bigint, tier integer) RETURNS bigint IMMUTABLE
RETURN idgen_catalog.past_id(layout, tick & ~idgen_catalog.ones(
		32 * (idgen_catalog.last_tier(layout) - tier) / greatest(idgen_catalog.last_tier(layout), 1)),
	tier * idgen_catalog.tier_share(layout));
COMMENT ON FUNCTION idgen_catalog.block_of IS 'the first ID of the block that a tier has at a tick';

-- Two ticks share a block if they differ in no more low bits than it spans.  This solves that for the tier.
CREATE FUNCTION idgen_catalog.shared_numbers(layout idgen_catalog.layout, tick bigint, other_tick bigint)
RETURNS int8multirange IMMUTABLE
RETURN multirange(int8range(NULL, idgen_catalog.tier_share(layout) * (idgen_catalog.last_tier(layout) + 1
	- (length(ltrim((tick # other_tick)::bit(64)::text, '0')) * idgen_catalog.last_tier(layout) + 31) / 32)));
COMMENT ON FUNCTION idgen_catalog.shared_numbers IS 'the numbers of the blocks that two different ticks share';

CREATE FUNCTION idgen_catalog.last_past_tick(layout idgen_catalog.layout, now timestamptz) RETURNS bigint IMMUTABLE
RETURN least(idgen_catalog.tick_at(layout, idgen_catalog.unix_ms(now)), idgen_catalog.ones(layout.time_bits));
COMMENT ON FUNCTION idgen_catalog.last_past_tick IS 'the last tick that has begun by a time';
