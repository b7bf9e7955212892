-- Taking numbers from the record of IDs for the past.  All of this runs with the rights of snowflake_at().
--
-- SQL cannot raise a counter in place, and an UPDATE would make callers wait for each other's commits.  So rows are
-- only inserted.  An "allotment" is a row for some numbers of a block, and the table's constraint keeps allotments
-- apart whatever the snapshot.  The other rows were noted by a backfill or copied from the extension.  They may
-- overlap, so they are outside the constraint, and each allotment starts above those that it can read.

-- A serializable transaction that read the allotments would conflict with each other one that made any.  So it reads
-- only the other rows, through their own index, and finds the allotments by running into them.
--
-- The sequence shows the latest allotment at once, and still does after a rollback.
CREATE FUNCTION idgen_catalog.first_uncounted(layout idgen_catalog.layout, tick bigint, tier integer) RETURNS bigint
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
	block bigint := idgen_catalog.block_of(layout, tick, tier);
	first bigint := tier * idgen_catalog.tier_share(layout);
	size bigint := idgen_catalog.tier_end(layout, tier) - first;
	latest bigint := pg_sequence_last_value('idgen_catalog.last_past_allotment') - block;
BEGIN
	-- A copy can bring any count, so one that is out of range is cut to fit.
	RETURN first + least(size, greatest(0, CASE WHEN latest < size THEN latest + 1 END,
		(SELECT used FROM idgen_catalog.past_ids WHERE first_id = block AND allotted_from IS NULL
			ORDER BY used DESC LIMIT 1),
		(SELECT used FROM idgen_catalog.past_ids WHERE first_id = block AND allotted_from IS NOT NULL
			AND current_setting('transaction_isolation') <> 'serializable' ORDER BY used DESC LIMIT 1)));
END $$;
COMMENT ON FUNCTION idgen_catalog.first_uncounted IS 'the first number of a block above all that we can see to be used';

-- An allotment that has yet to commit counts as taken after the shortest wait that SQL allows.  The timeout can be
-- reported just after the wait has ended, so the outer block also covers the inner one's handler.
CREATE FUNCTION idgen_catalog.try_to_allot(layout idgen_catalog.layout, tick bigint, number bigint, count bigint,
	is_trial boolean) RETURNS xid8 LANGUAGE plpgsql SET lock_timeout = '1ms' AS $$
DECLARE
	tier integer := idgen_catalog.tier_of(layout, number);
	start bigint := number - tier * idgen_catalog.tier_share(layout);
	top bigint := pg_current_xact_id()::text;
	allotment record;
BEGIN
	BEGIN
		-- xmin is that of our subtransaction, with no epoch.
		INSERT INTO idgen_catalog.past_ids (first_id, allotted_from, used)
		VALUES (idgen_catalog.block_of(layout, tick, tier), start, start + count)
		RETURNING first_id - 1 + used AS last, top + ((xmin::text::bigint - top) & idgen_catalog.ones(32)) AS xact
		INTO allotment;
		IF is_trial THEN
			RAISE SQLSTATE 'ID000';
		END IF;
		PERFORM setval('idgen_catalog.last_past_allotment', allotment.last);
	EXCEPTION WHEN exclusion_violation THEN
		RETURN NULL;
	WHEN SQLSTATE 'ID000' THEN
	END;
	RETURN allotment.xact;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
	RETURN NULL;
END $$;
COMMENT ON FUNCTION idgen_catalog.try_to_allot IS
	'the subtransaction that has allotted numbers of one block, or null if any is taken; a trial is undone';

CREATE FUNCTION idgen_catalog.is_taken(layout idgen_catalog.layout, tick bigint, number bigint) RETURNS boolean
RETURN CASE WHEN number < idgen_catalog.first_uncounted(layout, tick, idgen_catalog.tier_of(layout, number)) THEN true
	ELSE idgen_catalog.try_to_allot(layout, tick, number, 1, is_trial => true) IS NULL END;
COMMENT ON FUNCTION idgen_catalog.is_taken IS 'whether a number of a tick is used or allotted';

-- Strides double, and then halve.  That may pass over a free ID, which does no harm.
CREATE FUNCTION idgen_catalog.steps_to_free(layout idgen_catalog.layout, tick bigint, number bigint,
	tick_step integer, number_step integer, most bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
	taken bigint := 0;
	free bigint := most + 1;
	step bigint;
BEGIN
	WHILE free - taken > 1 LOOP
		step := taken + least(taken + 1, (free - taken) / 2);
		IF idgen_catalog.is_taken(layout, tick + step * tick_step, number + step * number_step) THEN
			taken := step;
		ELSE
			free := step;
		END IF;
	END LOOP;
	RETURN free;
END $$;
COMMENT ON FUNCTION idgen_catalog.steps_to_free IS
	'how many steps lead from an ID that is taken to one that is free, or one more than the most';

CREATE FUNCTION idgen_catalog.first_open_number(layout idgen_catalog.layout, tick bigint, lowest bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
	low integer := idgen_catalog.tier_of(layout, lowest);
	high integer := idgen_catalog.last_tier(layout);
	tier integer := low;
	number bigint;
	open bigint := idgen_catalog.tier_end(layout, high);
BEGIN
	-- The lowest tier is tried first, as it is seldom full.
	WHILE low <= high LOOP
		number := greatest(lowest, idgen_catalog.first_uncounted(layout, tick, tier));
		IF number < idgen_catalog.tier_end(layout, tier) THEN
			open := number;
			high := tier - 1;
		ELSE
			low := tier + 1;
		END IF;
		tier := (low + high) / 2;
	END LOOP;
	RETURN open;
END $$;
COMMENT ON FUNCTION idgen_catalog.first_open_number IS
	'the first uncounted number of the widest block that has any, or the one after the tick''s last';

CREATE FUNCTION idgen_catalog.allot_numbers(layout idgen_catalog.layout, tick bigint, lowest bigint, wanted bigint,
	OUT numbers int8range, OUT allotted_by xid8) LANGUAGE plpgsql AS $$
DECLARE
	last bigint := idgen_catalog.ones(layout.sequence_bits);
	number bigint := lowest;
BEGIN
	-- A wait for the table must not pass for a wait for an allotment.
	LOCK idgen_catalog.past_ids IN ROW EXCLUSIVE MODE;
	LOOP
		number := idgen_catalog.first_open_number(layout, tick, number);
		EXIT WHEN number > last;
		wanted := least(wanted, idgen_catalog.tier_end(layout, idgen_catalog.tier_of(layout, number)) - number);
		allotted_by := idgen_catalog.try_to_allot(layout, tick, number, wanted, is_trial => false);
		IF allotted_by IS NOT NULL THEN
			numbers := int8range(number, number + wanted);
			RETURN;
		END IF;
		number := number + idgen_catalog.steps_to_free(layout, tick, number, 0, 1, last - number);
		wanted := (wanted + 1) / 2;
	END LOOP;
END $$;
COMMENT ON FUNCTION idgen_catalog.allot_numbers IS 'allots up to so many numbers, or gives nulls if the tick is full';
