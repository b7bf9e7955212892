-- The record of IDs for the past.  first_id and used mean what they do in the extension, so a copy of those two columns
-- moves the record between editions.  past_allotments.sql explains the rest.

-- Each range is one lower than the IDs, so that its end fits a bigint.
CREATE TABLE idgen_catalog.past_ids (first_id bigint NOT NULL, used bigint NOT NULL, allotted_from bigint,
	CONSTRAINT past_ids_apart EXCLUDE USING gist (int8range(first_id - 1 + allotted_from, first_id - 1 + used) WITH &&)
		WHERE (allotted_from IS NOT NULL));
ALTER TABLE idgen_catalog.past_ids REPLICA IDENTITY FULL;
CREATE INDEX past_ids_allotted ON idgen_catalog.past_ids (first_id, used) WHERE allotted_from IS NOT NULL;
CREATE INDEX past_ids_noted ON idgen_catalog.past_ids (first_id, used) WHERE allotted_from IS NULL;

COMMENT ON TABLE idgen_catalog.past_ids IS 'counters that keep IDs for the past from being issued twice';
COMMENT ON COLUMN idgen_catalog.past_ids.first_id IS 'the lowest ID of a block of ticks and sequence numbers';
COMMENT ON COLUMN idgen_catalog.past_ids.used IS 'how many of those numbers are used, in all of those ticks';
COMMENT ON COLUMN idgen_catalog.past_ids.allotted_from IS
	'the count from which a transaction took numbers, or null in a row that was noted or copied';

CREATE SEQUENCE idgen_catalog.last_past_allotment MINVALUE 0;
CREATE SEQUENCE idgen_catalog.past_seal MINVALUE -9223372036854775808;
COMMENT ON SEQUENCE idgen_catalog.last_past_allotment IS
	'first_id + used - 1 of the latest allotment, committed or not';
COMMENT ON SEQUENCE idgen_catalog.past_seal IS 'its currval() is a hash of what snowflake_at() last kept';

-- For past_caller.sql.  It is made only once, as calls can be using it while the file runs again.
CREATE TYPE idgen_catalog.past_caller AS (asked_tick bigint, ties bigint, tick bigint, number bigint,
	owned int8multirange, allotted_by xid8);
COMMENT ON TYPE idgen_catalog.past_caller IS
	'the last tick asked for and how often again, the lowest ID that may come next, and the allotments at its tick';

