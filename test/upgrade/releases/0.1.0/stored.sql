-- What this release puts on disk, on the wire and into links.  stored.out has its answers.
CREATE EXTENSION idgen;
CREATE EXTENSION pageinspect;

CREATE TABLE stored AS
SELECT 'sonyflake'::snowflake_layout AS layout, '01ARZ3NDEKTSV4RRFFQ69G5FAV'::ulid, '{"b": 2, "a": 1}'::vector_clock;
-- A length byte depends on the processor.
SELECT t_attrs[1], t_attrs[2], substr(t_attrs[3], 2) FROM heap_page_item_attrs(get_raw_page('stored', 0), 'stored');
SELECT layout, ulid, vector_clock FROM stored;
SELECT snowflake_layout_send(layout), ulid_send(ulid), vector_clock_send(vector_clock) FROM stored;
SELECT snowflake_layout_hash(layout), ulid_hash(ulid), vector_clock_hash(vector_clock) FROM stored;

SET timezone = 'UTC';
SELECT snowflake_send(id), snowflake_to_base62(id), snowflake_to_base32(id), snowflake_shard(id, 1000),
	snowflake_decode(id, 'default'), snowflake_mask(id, 'orders', sha256('key'))
FROM CAST(262944645710086144 AS snowflake) id;
