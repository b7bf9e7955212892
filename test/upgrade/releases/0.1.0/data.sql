-- A database that uses every type, index and default of this release.
CREATE EXTENSION IF NOT EXISTS idgen;
CREATE SEQUENCE numbers INCREMENT BY 100;

CREATE TABLE keys (
	id bigint PRIMARY KEY DEFAULT snowflake_next(),
	typed snowflake UNIQUE DEFAULT snowflake_next(),
	later bigint UNIQUE DEFAULT snowflake_after(1),
	opaque uuid UNIQUE DEFAULT uuid_v4_opaque(),
	ordered uuid UNIQUE DEFAULT uuid_v7_next(),
	ulid ulid UNIQUE DEFAULT ulid_next(),
	object_id text UNIQUE DEFAULT objectid_next(),
	nano_id text UNIQUE DEFAULT nanoid_next(),
	cuid text UNIQUE DEFAULT cuid2_next(),
	ticket bigint UNIQUE DEFAULT ticket_next('public.numbers'),
	hlc bigint DEFAULT hlc_next(),
	lamport bigint DEFAULT lamport_next(),
	version vector_clock DEFAULT vector_clock_tick('{"a": 1}', 'b'),
	layout snowflake_layout DEFAULT 'twitter',
	ulids ulid[] DEFAULT ARRAY[ulid_next()],
	code text GENERATED ALWAYS AS (snowflake_to_base62(id)) STORED,
	short_code text GENERATED ALWAYS AS (snowflake_to_base32(id)) STORED
);
CREATE INDEX ON keys USING hash (ulid);
CREATE INDEX ON keys USING brin (ulid);
CREATE INDEX ON keys USING hash (version);
CREATE INDEX ON keys (layout);
CREATE INDEX ON keys USING hash (layout);
CREATE INDEX ON keys (snowflake_time(id, 'default'));
INSERT INTO keys SELECT FROM generate_series(1, 500);

CREATE TABLE events (
	id snowflake PRIMARY KEY DEFAULT snowflake_next(),
	key_id snowflake REFERENCES keys
) PARTITION BY RANGE (id);
CREATE TABLE old_events PARTITION OF events FOR VALUES FROM (MINVALUE) TO (snowflake_floor('2026-01-01 UTC'));
CREATE TABLE new_events PARTITION OF events DEFAULT;
INSERT INTO events (key_id) SELECT id FROM keys;
INSERT INTO events VALUES (snowflake_compose('2025-06-01 UTC', 1, 1));

CREATE TABLE adopted (id serial PRIMARY KEY);
INSERT INTO adopted SELECT FROM generate_series(1, 10);
SELECT FROM idgen_adopt('adopted', 'id');
INSERT INTO adopted SELECT FROM generate_series(1, 10);

CREATE VIEW summary AS
SELECT min(ulid), max(ulid), vector_clock_merge(version), count(DISTINCT (snowflake_decode(id)).machine_id) AS servers
FROM keys WHERE snowflake_during(id, '[2025-01-01 UTC,)');
