-- The planner inlines no function that has OUT parameters, and snowflake_decode() would parse its layout for each row.
-- Users' views can depend on this type, so it is never replaced.
CREATE TYPE idgen_catalog.decoded AS (created_at timestamptz, machine_id integer, region integer, worker integer,
	sequence integer);
COMMENT ON TYPE idgen_catalog.decoded IS 'the result of snowflake_decode()';
