-- The record of IDs for the past.  first_id and used mean what they do in the extension, so a copy of those two columns
-- moves the record between editions.  past_claims.sql explains the rest.

-- Each range is one lower than the IDs, so that its end fits a bigint.
CREATE TABLE idgen_catalog.past_ids (first_id bigint NOT NULL, used bigint NOT NULL, claimed_from bigint,
	CONSTRAINT past_ids_apart EXCLUDE USING gist (int8range(first_id - 1 + claimed_from, first_id - 1 + used) WITH &&)
		WHERE (claimed_from IS NOT NULL));
ALTER TABLE idgen_catalog.past_ids REPLICA IDENTITY FULL;
CREATE INDEX past_ids_claimed ON idgen_catalog.past_ids (first_id, used) WHERE claimed_from IS NOT NULL;
CREATE INDEX past_ids_noted ON idgen_catalog.past_ids (first_id, used) WHERE claimed_from IS NULL;

COMMENT ON TABLE idgen_catalog.past_ids IS 'counters that keep IDs for the past from being issued twice';
COMMENT ON COLUMN idgen_catalog.past_ids.first_id IS 'the lowest ID of a block of ticks and sequence numbers';
COMMENT ON COLUMN idgen_catalog.past_ids.used IS 'how many of those numbers are used, in all of those ticks';
COMMENT ON COLUMN idgen_catalog.past_ids.claimed_from IS
	'the count from which a transaction took numbers, or null in a row that was noted or copied';

CREATE SEQUENCE idgen_catalog.last_past_claim MINVALUE 0;
CREATE SEQUENCE idgen_catalog.past_seal MINVALUE -9223372036854775808;
COMMENT ON SEQUENCE idgen_catalog.last_past_claim IS 'first_id + used - 1 of the latest claim, committed or not';
COMMENT ON SEQUENCE idgen_catalog.past_seal IS 'its currval() is a hash of what snowflake_at() last kept';
