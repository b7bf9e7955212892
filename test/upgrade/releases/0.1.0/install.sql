-- Built by make from the files in sql/extension.
\echo Use "CREATE EXTENSION idgen" to load this file. \quit

-- The type snowflake_layout

CREATE TYPE snowflake_layout;

CREATE FUNCTION snowflake_layout_in(cstring) RETURNS snowflake_layout
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_layout_out(snowflake_layout) RETURNS cstring
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_layout_recv(internal) RETURNS snowflake_layout
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_layout_send(snowflake_layout) RETURNS bytea
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE TYPE snowflake_layout (
	INPUT = snowflake_layout_in, OUTPUT = snowflake_layout_out,
	RECEIVE = snowflake_layout_recv, SEND = snowflake_layout_send,
	INTERNALLENGTH = 17, ALIGNMENT = char
);

COMMENT ON TYPE snowflake_layout IS 'how a Snowflake ID divides into time, machine and sequence';
COMMENT ON FUNCTION snowflake_layout_in(cstring) IS 'I/O';
COMMENT ON FUNCTION snowflake_layout_out(snowflake_layout) IS 'I/O';
COMMENT ON FUNCTION snowflake_layout_recv(internal) IS 'I/O';
COMMENT ON FUNCTION snowflake_layout_send(snowflake_layout) IS 'I/O';

-- The order means nothing; it is there for DISTINCT, GROUP BY and indexes.

CREATE FUNCTION snowflake_layout_eq(snowflake_layout, snowflake_layout) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE OPERATOR = (
	LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_eq,
	COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES
);
COMMENT ON FUNCTION snowflake_layout_eq(snowflake_layout, snowflake_layout) IS 'implementation of = operator';
COMMENT ON OPERATOR = (snowflake_layout, snowflake_layout) IS 'equal';

CREATE FUNCTION snowflake_layout_ne(snowflake_layout, snowflake_layout) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE OPERATOR <> (
	LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_ne,
	COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel
);
COMMENT ON FUNCTION snowflake_layout_ne(snowflake_layout, snowflake_layout) IS 'implementation of <> operator';
COMMENT ON OPERATOR <> (snowflake_layout, snowflake_layout) IS 'not equal';

CREATE FUNCTION snowflake_layout_lt(snowflake_layout, snowflake_layout) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE OPERATOR < (
	LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_lt,
	COMMUTATOR = >, NEGATOR = >=, RESTRICT = scalarltsel, JOIN = scalarltjoinsel
);
COMMENT ON FUNCTION snowflake_layout_lt(snowflake_layout, snowflake_layout) IS 'implementation of < operator';
COMMENT ON OPERATOR < (snowflake_layout, snowflake_layout) IS 'less than';

CREATE FUNCTION snowflake_layout_le(snowflake_layout, snowflake_layout) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE OPERATOR <= (
	LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_le,
	COMMUTATOR = >=, NEGATOR = >, RESTRICT = scalarlesel, JOIN = scalarlejoinsel
);
COMMENT ON FUNCTION snowflake_layout_le(snowflake_layout, snowflake_layout) IS 'implementation of <= operator';
COMMENT ON OPERATOR <= (snowflake_layout, snowflake_layout) IS 'less than or equal';

CREATE FUNCTION snowflake_layout_gt(snowflake_layout, snowflake_layout) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE OPERATOR > (
	LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_gt,
	COMMUTATOR = <, NEGATOR = <=, RESTRICT = scalargtsel, JOIN = scalargtjoinsel
);
COMMENT ON FUNCTION snowflake_layout_gt(snowflake_layout, snowflake_layout) IS 'implementation of > operator';
COMMENT ON OPERATOR > (snowflake_layout, snowflake_layout) IS 'greater than';

CREATE FUNCTION snowflake_layout_ge(snowflake_layout, snowflake_layout) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE OPERATOR >= (
	LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_ge,
	COMMUTATOR = <=, NEGATOR = <, RESTRICT = scalargesel, JOIN = scalargejoinsel
);
COMMENT ON FUNCTION snowflake_layout_ge(snowflake_layout, snowflake_layout) IS 'implementation of >= operator';
COMMENT ON OPERATOR >= (snowflake_layout, snowflake_layout) IS 'greater than or equal';

CREATE FUNCTION snowflake_layout_cmp(snowflake_layout, snowflake_layout) RETURNS integer
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE FUNCTION snowflake_layout_hash(snowflake_layout) RETURNS integer
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_layout_hash_extended(snowflake_layout, bigint) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OPERATOR CLASS snowflake_layout_ops DEFAULT FOR TYPE snowflake_layout USING btree AS
	OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
	FUNCTION 1 snowflake_layout_cmp(snowflake_layout, snowflake_layout);
CREATE OPERATOR CLASS snowflake_layout_ops DEFAULT FOR TYPE snowflake_layout USING hash AS
	OPERATOR 1 =,
	FUNCTION 1 snowflake_layout_hash(snowflake_layout),
	FUNCTION 2 snowflake_layout_hash_extended(snowflake_layout, bigint);

COMMENT ON FUNCTION snowflake_layout_cmp(snowflake_layout, snowflake_layout) IS 'less-equal-greater';
COMMENT ON FUNCTION snowflake_layout_hash(snowflake_layout) IS 'hash';
COMMENT ON FUNCTION snowflake_layout_hash_extended(snowflake_layout, bigint) IS 'hash';
COMMENT ON OPERATOR CLASS snowflake_layout_ops USING btree IS 'sorts layouts';
COMMENT ON OPERATOR FAMILY snowflake_layout_ops USING btree IS 'sorts layouts';
COMMENT ON OPERATOR CLASS snowflake_layout_ops USING hash IS 'hashes layouts';
COMMENT ON OPERATOR FAMILY snowflake_layout_ops USING hash IS 'hashes layouts';

-- The type snowflake: a bigint that JSON carries as a string, which a domain would not be.
--
-- It has no operators, operator classes or aggregates.  It borrows bigint's through the cast, so that indexes, joins
-- and pruning work across the two types.  Adding operators to integer_ops instead would break pg_upgrade.

CREATE TYPE snowflake;

CREATE FUNCTION snowflake_in(cstring) RETURNS snowflake
	AS 'int8in' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_out(snowflake) RETURNS cstring
	AS 'int8out' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_recv(internal) RETURNS snowflake
	AS 'int8recv' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_send(snowflake) RETURNS bytea
	AS 'int8send' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE TYPE snowflake (
	INPUT = snowflake_in, OUTPUT = snowflake_out, RECEIVE = snowflake_recv, SEND = snowflake_send,
	LIKE = bigint, CATEGORY = 'N'
);

COMMENT ON TYPE snowflake IS 'a bigint that JSON carries as a string';
COMMENT ON FUNCTION snowflake_in(cstring) IS 'I/O';
COMMENT ON FUNCTION snowflake_out(snowflake) IS 'I/O';
COMMENT ON FUNCTION snowflake_recv(internal) IS 'I/O';
COMMENT ON FUNCTION snowflake_send(snowflake) IS 'I/O';

CREATE CAST (bigint AS snowflake) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (snowflake AS bigint) WITHOUT FUNCTION AS IMPLICIT;
COMMENT ON CAST (bigint AS snowflake) IS 'the same bits';
COMMENT ON CAST (snowflake AS bigint) IS 'the same bits';

-- Casts on bigint's own functions would need the two above, an order that pg_upgrade does not know of in version 15.
-- An implicit cast to numeric would let a comparison bypass the index unnoticed.

CREATE FUNCTION snowflake_from_int2(smallint) RETURNS snowflake
	AS 'int28' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE CAST (smallint AS snowflake) WITH FUNCTION snowflake_from_int2(smallint) AS IMPLICIT;
COMMENT ON FUNCTION snowflake_from_int2(smallint) IS 'implementation of a cast';
COMMENT ON CAST (smallint AS snowflake) IS 'as for bigint';

CREATE FUNCTION snowflake_from_int4(integer) RETURNS snowflake
	AS 'int48' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE CAST (integer AS snowflake) WITH FUNCTION snowflake_from_int4(integer) AS IMPLICIT;
COMMENT ON FUNCTION snowflake_from_int4(integer) IS 'implementation of a cast';
COMMENT ON CAST (integer AS snowflake) IS 'as for bigint';

CREATE FUNCTION snowflake_from_numeric(numeric) RETURNS snowflake
	AS 'numeric_int8' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (numeric AS snowflake) WITH FUNCTION snowflake_from_numeric(numeric) AS ASSIGNMENT;
COMMENT ON FUNCTION snowflake_from_numeric(numeric) IS 'implementation of a cast';
COMMENT ON CAST (numeric AS snowflake) IS 'as for bigint';

CREATE FUNCTION snowflake_to_int2(snowflake) RETURNS smallint
	AS 'int82' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (snowflake AS smallint) WITH FUNCTION snowflake_to_int2(snowflake) AS ASSIGNMENT;
COMMENT ON FUNCTION snowflake_to_int2(snowflake) IS 'implementation of a cast';
COMMENT ON CAST (snowflake AS smallint) IS 'as for bigint';

CREATE FUNCTION snowflake_to_int4(snowflake) RETURNS integer
	AS 'int84' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (snowflake AS integer) WITH FUNCTION snowflake_to_int4(snowflake) AS ASSIGNMENT;
COMMENT ON FUNCTION snowflake_to_int4(snowflake) IS 'implementation of a cast';
COMMENT ON CAST (snowflake AS integer) IS 'as for bigint';

CREATE FUNCTION snowflake_to_numeric(snowflake) RETURNS numeric
	AS 'int8_numeric' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
CREATE CAST (snowflake AS numeric) WITH FUNCTION snowflake_to_numeric(snowflake) AS ASSIGNMENT;
COMMENT ON FUNCTION snowflake_to_numeric(snowflake) IS 'implementation of a cast';
COMMENT ON CAST (snowflake AS numeric) IS 'as for bigint';

-- Issuing IDs

CREATE FUNCTION snowflake_next() RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_next() IS 'a new Snowflake ID, greater than all that this server has issued';

CREATE FUNCTION snowflake_batch(count bigint) RETURNS SETOF bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_batch(bigint) IS 'so many new Snowflake IDs, in ascending order';

CREATE FUNCTION snowflake_after(id bigint) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_after(bigint) IS 'a new Snowflake ID, greater than one that may come from any server';

CREATE FUNCTION uuid_v4_opaque() RETURNS uuid
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v4_opaque() IS 'a random version 4 UUID, which reveals no time, server or order';

-- Reading IDs.  With a layout these are IMMUTABLE, and can be indexed.

CREATE FUNCTION snowflake_decode(id bigint,
	OUT created_at timestamptz, OUT machine_id integer, OUT region integer, OUT worker integer, OUT sequence integer)
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_decode(id bigint, layout snowflake_layout,
	OUT created_at timestamptz, OUT machine_id integer, OUT region integer, OUT worker integer, OUT sequence integer)
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_decode(bigint) IS 'the fields of an ID';
COMMENT ON FUNCTION snowflake_decode(bigint, snowflake_layout) IS 'the fields of an ID in a given layout';

CREATE FUNCTION snowflake_time(id bigint) RETURNS timestamptz
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_time(id bigint, layout snowflake_layout) RETURNS timestamptz
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_time(bigint) IS 'the time in an ID';
COMMENT ON FUNCTION snowflake_time(bigint, snowflake_layout) IS 'the time in an ID in a given layout';

CREATE FUNCTION snowflake_floor(at timestamptz) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_floor(at timestamptz, layout snowflake_layout) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_floor(timestamptz) IS 'the lowest ID of a time, for use as a range bound';
COMMENT ON FUNCTION snowflake_floor(timestamptz, snowflake_layout) IS 'the lowest ID of a time in a given layout';

CREATE FUNCTION snowflake_compose(at timestamptz, machine_id integer, sequence integer) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_compose(at timestamptz, machine_id integer, sequence integer, layout snowflake_layout)
	RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_compose(timestamptz, integer, integer) IS 'the ID with these fields; reserves nothing';
COMMENT ON FUNCTION snowflake_compose(timestamptz, integer, integer, snowflake_layout) IS
	'the ID with these fields in a given layout; reserves nothing';

-- IDs in queries.  The planner turns snowflake_during into comparisons with these two bounds.

CREATE FUNCTION snowflake_first(during tstzrange) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_first(during tstzrange, layout snowflake_layout) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_first(tstzrange) IS 'the lowest ID whose time is in a range, or 0 if there is none';
COMMENT ON FUNCTION snowflake_first(tstzrange, snowflake_layout) IS
	'the lowest ID whose time is in a range in a given layout, or 0 if there is none';

CREATE FUNCTION snowflake_last(during tstzrange) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_last(during tstzrange, layout snowflake_layout) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_last(tstzrange) IS 'the highest ID whose time is in a range, or -1 if there is none';
COMMENT ON FUNCTION snowflake_last(tstzrange, snowflake_layout) IS
	'the highest ID whose time is in a range in a given layout, or -1 if there is none';

CREATE FUNCTION snowflake_during_support(internal) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_during_support(internal) IS 'planner support for snowflake_during';

CREATE FUNCTION snowflake_during(id bigint, during tstzrange) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE SUPPORT snowflake_during_support;
CREATE FUNCTION snowflake_during(id bigint, during tstzrange, layout snowflake_layout) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE SUPPORT snowflake_during_support;
COMMENT ON FUNCTION snowflake_during(bigint, tstzrange) IS 'whether the time in an ID is in a range; can use an index';
COMMENT ON FUNCTION snowflake_during(bigint, tstzrange, snowflake_layout) IS
	'whether the time in an ID is in a range in a given layout; can use an index';

CREATE FUNCTION snowflake_shard(id bigint, shards integer) RETURNS integer
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_shard(bigint, integer) IS 'an ID''s shard, from 0 to shards - 1, by jump consistent hashing';

-- IDs as short text, which sorts like the numbers under the C collation

CREATE FUNCTION snowflake_to_base62(id bigint) RETURNS text
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_from_base62(encoded text) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_to_base62(bigint) IS 'an ID as 11 characters of 0-9A-Za-z';
COMMENT ON FUNCTION snowflake_from_base62(text) IS 'the ID that is written in Base62';

CREATE FUNCTION snowflake_to_base32(id bigint) RETURNS text
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowflake_from_base32(encoded text) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_to_base32(bigint) IS 'an ID as 13 characters of Crockford''s Base32';
COMMENT ON FUNCTION snowflake_from_base32(text) IS 'the ID that is written in Crockford''s Base32';

-- IDs as opaque UUIDs.  A session's keys from idgen.key_file do not reach its parallel workers.

CREATE FUNCTION snowflake_mask(id bigint) RETURNS uuid
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL RESTRICTED;
CREATE FUNCTION snowflake_mask(id bigint, scope text) RETURNS uuid
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL RESTRICTED;
CREATE FUNCTION snowflake_mask(id bigint, scope text, key bytea) RETURNS uuid
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_mask(bigint) IS 'an ID as an opaque UUID, under the first key in idgen.key_file';
COMMENT ON FUNCTION snowflake_mask(bigint, text) IS 'an ID as an opaque UUID that unmasks only in this scope';
COMMENT ON FUNCTION snowflake_mask(bigint, text, bytea) IS 'an ID as an opaque UUID, in a scope and under a given key';

CREATE FUNCTION snowflake_unmask(uuid uuid) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL RESTRICTED;
CREATE FUNCTION snowflake_unmask(uuid uuid, scope text) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL RESTRICTED;
CREATE FUNCTION snowflake_unmask(uuid uuid, scope text, key bytea) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_unmask(uuid) IS 'the ID behind a mask, under any key in idgen.key_file, or NULL';
COMMENT ON FUNCTION snowflake_unmask(uuid, text) IS 'the ID behind a mask of this scope, or NULL';
COMMENT ON FUNCTION snowflake_unmask(uuid, text, bytea) IS 'the ID behind a mask of this scope and key, or NULL';

-- The type ulid.  It has the bytes of a uuid, and so borrows most of its functions.

CREATE TYPE ulid;

CREATE FUNCTION ulid_in(cstring) RETURNS ulid
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_in(cstring) IS 'I/O';
CREATE FUNCTION ulid_out(ulid) RETURNS cstring
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_out(ulid) IS 'I/O';
CREATE FUNCTION ulid_recv(internal) RETURNS ulid
	AS 'uuid_recv' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_recv(internal) IS 'I/O';
CREATE FUNCTION ulid_send(ulid) RETURNS bytea
	AS 'uuid_send' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_send(ulid) IS 'I/O';

CREATE TYPE ulid (INPUT = ulid_in, OUTPUT = ulid_out, RECEIVE = ulid_recv, SEND = ulid_send, LIKE = pg_catalog.uuid);
COMMENT ON TYPE ulid IS 'a 128-bit ID that sorts by time, written as 26 characters';

CREATE FUNCTION ulid_from_bytea(bytea) RETURNS ulid
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_from_bytea(bytea) IS 'convert bytea to ulid';

-- Implicit, so that a dump restores: it cannot name the schema of the "=" in IS DISTINCT FROM, NULLIF or USING.
CREATE CAST (ulid AS uuid) WITHOUT FUNCTION AS IMPLICIT;
COMMENT ON CAST (ulid AS uuid) IS 'the same 16 bytes';
CREATE CAST (uuid AS ulid) WITHOUT FUNCTION AS ASSIGNMENT;
COMMENT ON CAST (uuid AS ulid) IS 'the same 16 bytes';
CREATE CAST (ulid AS bytea) WITH FUNCTION ulid_send(ulid) AS ASSIGNMENT;
COMMENT ON CAST (ulid AS bytea) IS 'the same 16 bytes';
CREATE CAST (bytea AS ulid) WITH FUNCTION ulid_from_bytea(bytea) AS ASSIGNMENT;
COMMENT ON CAST (bytea AS ulid) IS 'the same 16 bytes';

CREATE FUNCTION ulid_eq(ulid, ulid) RETURNS boolean
	AS 'uuid_eq' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_eq(ulid, ulid) IS 'implementation of = operator';
CREATE OPERATOR = (
	LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_eq,
	COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES
);
COMMENT ON OPERATOR = (ulid, ulid) IS 'equal';

CREATE FUNCTION ulid_ne(ulid, ulid) RETURNS boolean
	AS 'uuid_ne' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_ne(ulid, ulid) IS 'implementation of <> operator';
CREATE OPERATOR <> (
	LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_ne,
	COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel
);
COMMENT ON OPERATOR <> (ulid, ulid) IS 'not equal';

CREATE FUNCTION ulid_lt(ulid, ulid) RETURNS boolean
	AS 'uuid_lt' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_lt(ulid, ulid) IS 'implementation of < operator';
CREATE OPERATOR < (
	LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_lt,
	COMMUTATOR = >, NEGATOR = >=, RESTRICT = scalarltsel, JOIN = scalarltjoinsel
);
COMMENT ON OPERATOR < (ulid, ulid) IS 'less than';

CREATE FUNCTION ulid_le(ulid, ulid) RETURNS boolean
	AS 'uuid_le' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_le(ulid, ulid) IS 'implementation of <= operator';
CREATE OPERATOR <= (
	LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_le,
	COMMUTATOR = >=, NEGATOR = >, RESTRICT = scalarlesel, JOIN = scalarlejoinsel
);
COMMENT ON OPERATOR <= (ulid, ulid) IS 'less than or equal';

CREATE FUNCTION ulid_gt(ulid, ulid) RETURNS boolean
	AS 'uuid_gt' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_gt(ulid, ulid) IS 'implementation of > operator';
CREATE OPERATOR > (
	LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_gt,
	COMMUTATOR = <, NEGATOR = <=, RESTRICT = scalargtsel, JOIN = scalargtjoinsel
);
COMMENT ON OPERATOR > (ulid, ulid) IS 'greater than';

CREATE FUNCTION ulid_ge(ulid, ulid) RETURNS boolean
	AS 'uuid_ge' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_ge(ulid, ulid) IS 'implementation of >= operator';
CREATE OPERATOR >= (
	LEFTARG = ulid, RIGHTARG = ulid, FUNCTION = ulid_ge,
	COMMUTATOR = <=, NEGATOR = <, RESTRICT = scalargesel, JOIN = scalargejoinsel
);
COMMENT ON OPERATOR >= (ulid, ulid) IS 'greater than or equal';

CREATE FUNCTION ulid_cmp(ulid, ulid) RETURNS integer
	AS 'uuid_cmp' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION ulid_cmp(ulid, ulid) IS 'less-equal-greater';
CREATE FUNCTION ulid_sortsupport(internal) RETURNS void
	AS 'uuid_sortsupport' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_sortsupport(internal) IS 'sort support';
CREATE OPERATOR CLASS ulid_ops DEFAULT FOR TYPE ulid USING btree AS
	OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
	FUNCTION 1 ulid_cmp(ulid, ulid), FUNCTION 2 ulid_sortsupport(internal), FUNCTION 4 pg_catalog.btequalimage(oid);
COMMENT ON OPERATOR CLASS ulid_ops USING btree IS 'sorts ULIDs';
COMMENT ON OPERATOR FAMILY ulid_ops USING btree IS 'sorts ULIDs';

CREATE FUNCTION ulid_hash(ulid) RETURNS integer
	AS 'uuid_hash' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_hash(ulid) IS 'hash';
CREATE FUNCTION ulid_hash_extended(ulid, bigint) RETURNS bigint
	AS 'uuid_hash_extended' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_hash_extended(ulid, bigint) IS 'hash';
CREATE OPERATOR CLASS ulid_ops DEFAULT FOR TYPE ulid USING hash AS
	OPERATOR 1 =, FUNCTION 1 ulid_hash(ulid), FUNCTION 2 ulid_hash_extended(ulid, bigint);
COMMENT ON OPERATOR CLASS ulid_ops USING hash IS 'hashes ULIDs';
COMMENT ON OPERATOR FAMILY ulid_ops USING hash IS 'hashes ULIDs';

CREATE OPERATOR CLASS ulid_minmax_ops DEFAULT FOR TYPE ulid USING brin AS
	OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
	FUNCTION 1 pg_catalog.brin_minmax_opcinfo(internal),
	FUNCTION 2 pg_catalog.brin_minmax_add_value(internal, internal, internal, internal),
	FUNCTION 3 pg_catalog.brin_minmax_consistent(internal, internal, internal),
	FUNCTION 4 pg_catalog.brin_minmax_union(internal, internal, internal);
COMMENT ON OPERATOR CLASS ulid_minmax_ops USING brin IS 'summarizes ULIDs';
COMMENT ON OPERATOR FAMILY ulid_minmax_ops USING brin IS 'summarizes ULIDs';

CREATE FUNCTION ulid_smaller(ulid, ulid) RETURNS ulid
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_smaller(ulid, ulid) IS 'smaller of two';
CREATE AGGREGATE min(ulid) (SFUNC = ulid_smaller, COMBINEFUNC = ulid_smaller, STYPE = ulid, SORTOP = <, PARALLEL = SAFE);
COMMENT ON AGGREGATE min(ulid) IS 'the lowest of all ULIDs';

CREATE FUNCTION ulid_larger(ulid, ulid) RETURNS ulid
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_larger(ulid, ulid) IS 'larger of two';
CREATE AGGREGATE max(ulid) (SFUNC = ulid_larger, COMBINEFUNC = ulid_larger, STYPE = ulid, SORTOP = >, PARALLEL = SAFE);
COMMENT ON AGGREGATE max(ulid) IS 'the highest of all ULIDs';

-- Version 7 UUIDs and ULIDs

CREATE FUNCTION uuid_v7_next() RETURNS uuid
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v7_next() IS 'a new version 7 UUID, greater than the last of any session';

CREATE FUNCTION uuid_v7_at(at timestamptz) RETURNS uuid
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v7_at(timestamptz) IS 'a random version 7 UUID that carries this time';

CREATE FUNCTION uuid_v7_time(id uuid) RETURNS timestamptz
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v7_time(uuid) IS 'the time in a version 7 UUID, or null for another version';

CREATE FUNCTION uuid_v7_floor(at timestamptz) RETURNS uuid
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION uuid_v7_floor(timestamptz) IS 'the lowest version 7 UUID of this millisecond';

CREATE FUNCTION ulid_next() RETURNS ulid
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION ulid_next() IS 'a new ULID, greater than the last of any session';

CREATE FUNCTION ulid_at(at timestamptz) RETURNS ulid
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_at(timestamptz) IS 'a random ULID that carries this time';

CREATE FUNCTION ulid_time(id ulid) RETURNS timestamptz
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_time(ulid) IS 'the time in a ULID';

CREATE FUNCTION ulid_floor(at timestamptz) RETURNS ulid
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ulid_floor(timestamptz) IS 'the lowest ULID of this millisecond';

-- IDs that are text

CREATE FUNCTION objectid_next() RETURNS text
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION objectid_next() IS 'a new ObjectID, in MongoDB''s layout';

CREATE FUNCTION objectid_time(id text) RETURNS timestamptz
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION objectid_time(text) IS 'the time in an ObjectID, to the second';

CREATE FUNCTION nanoid_next(size integer DEFAULT 21,
	alphabet text DEFAULT 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-') RETURNS text
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION nanoid_next(integer, text) IS 'a Nano ID: random characters of an alphabet';

CREATE FUNCTION cuid2_next(size integer DEFAULT 24) RETURNS text
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION cuid2_next(integer) IS 'a random ID in CUID2''s format';

-- Tickets.  They call nextval(), which no parallel query may.

CREATE FUNCTION ticket_next(name text) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION ticket_next(text) IS
	'the next number from a block of a sequence, the coordinator''s if there is one';

CREATE FUNCTION ticket_block(name text) RETURNS int8range
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION ticket_block(text) IS 'a whole block of a sequence, the coordinator''s if there is one';

CREATE FUNCTION ticket_block_local(name text) RETURNS int8range
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION ticket_block_local(text) IS 'a whole block of a sequence in this database';

CREATE FUNCTION ticket_block_remote(name text) RETURNS int8range
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION ticket_block_remote(text) IS
	'a whole block of a sequence on the coordinator; all tickets from there need EXECUTE on this';
REVOKE ALL ON FUNCTION ticket_block_remote(text) FROM PUBLIC;

-- The hybrid clock and the Lamport clock

CREATE FUNCTION hlc_next(seen bigint DEFAULT NULL) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION hlc_next(bigint) IS 'a hybrid timestamp, greater than seen and than all of this server''s';

CREATE FUNCTION hlc_time(hlc bigint) RETURNS timestamptz
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION hlc_time(bigint) IS 'the time in a hybrid timestamp';

CREATE FUNCTION idgen_reset_hlc() RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION idgen_reset_hlc() IS
	'brings the hybrid clock back to the present, after a clock that leapt forward has come back';
REVOKE ALL ON FUNCTION idgen_reset_hlc() FROM PUBLIC;

CREATE FUNCTION lamport_next(seen bigint DEFAULT NULL) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION lamport_next(bigint) IS 'a Lamport timestamp, greater than seen and than all of this server''s';

-- The type vector_clock

CREATE TYPE vector_clock;

CREATE FUNCTION vector_clock_in(cstring) RETURNS vector_clock
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_in(cstring) IS 'I/O';
CREATE FUNCTION vector_clock_out(vector_clock) RETURNS cstring
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_out(vector_clock) IS 'I/O';
CREATE FUNCTION vector_clock_recv(internal) RETURNS vector_clock
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_recv(internal) IS 'I/O';
CREATE FUNCTION vector_clock_send(vector_clock) RETURNS bytea
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_send(vector_clock) IS 'I/O';

CREATE TYPE vector_clock (
	INPUT = vector_clock_in, OUTPUT = vector_clock_out, RECEIVE = vector_clock_recv, SEND = vector_clock_send,
	STORAGE = extended
);
COMMENT ON TYPE vector_clock IS 'how many events of each node have been seen';

CREATE FUNCTION vector_clock_from_jsonb(jsonb) RETURNS vector_clock
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_from_jsonb(jsonb) IS 'convert jsonb to vector_clock';
CREATE FUNCTION vector_clock_to_jsonb(vector_clock) RETURNS jsonb
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_to_jsonb(vector_clock) IS 'convert vector_clock to jsonb';
CREATE FUNCTION vector_clock_to_json(vector_clock) RETURNS json
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_to_json(vector_clock) IS 'convert vector_clock to json';

CREATE CAST (jsonb AS vector_clock) WITH FUNCTION vector_clock_from_jsonb(jsonb) AS ASSIGNMENT;
COMMENT ON CAST (jsonb AS vector_clock) IS 'an object of counts';
-- Implicit, so that a dump restores: it cannot name the schema of the "=" in IS DISTINCT FROM, NULLIF or USING.
CREATE CAST (vector_clock AS jsonb) WITH FUNCTION vector_clock_to_jsonb(vector_clock) AS IMPLICIT;
COMMENT ON CAST (vector_clock AS jsonb) IS 'an object of counts';
CREATE CAST (json AS vector_clock) WITH INOUT AS ASSIGNMENT;
COMMENT ON CAST (json AS vector_clock) IS 'an object of counts';
CREATE CAST (vector_clock AS json) WITH FUNCTION vector_clock_to_json(vector_clock) AS ASSIGNMENT;
COMMENT ON CAST (vector_clock AS json) IS 'makes to_json() and its kin give an object';

-- Equal clocks have equal bytes.

CREATE FUNCTION vector_clock_eq(vector_clock, vector_clock) RETURNS boolean
	AS 'byteaeq' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_eq(vector_clock, vector_clock) IS 'implementation of = operator';
CREATE OPERATOR = (
	LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_eq,
	COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES
);
COMMENT ON OPERATOR = (vector_clock, vector_clock) IS 'equal';

CREATE FUNCTION vector_clock_ne(vector_clock, vector_clock) RETURNS boolean
	AS 'byteane' LANGUAGE internal IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_ne(vector_clock, vector_clock) IS 'implementation of <> operator';
CREATE OPERATOR <> (
	LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_ne,
	COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel
);
COMMENT ON OPERATOR <> (vector_clock, vector_clock) IS 'not equal';

-- A partial order, so there are no negators.  Without these, the cast would bring in the order of jsonb.

CREATE FUNCTION vector_clock_lt(vector_clock, vector_clock) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_lt(vector_clock, vector_clock) IS 'implementation of < operator';
CREATE OPERATOR < (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_lt, COMMUTATOR = >);
COMMENT ON OPERATOR < (vector_clock, vector_clock) IS 'before';

CREATE FUNCTION vector_clock_le(vector_clock, vector_clock) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_le(vector_clock, vector_clock) IS 'implementation of <= operator';
CREATE OPERATOR <= (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_le, COMMUTATOR = >=);
COMMENT ON OPERATOR <= (vector_clock, vector_clock) IS 'before or equal';

CREATE FUNCTION vector_clock_gt(vector_clock, vector_clock) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_gt(vector_clock, vector_clock) IS 'implementation of > operator';
CREATE OPERATOR > (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_gt, COMMUTATOR = <);
COMMENT ON OPERATOR > (vector_clock, vector_clock) IS 'after';

CREATE FUNCTION vector_clock_ge(vector_clock, vector_clock) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_ge(vector_clock, vector_clock) IS 'implementation of >= operator';
CREATE OPERATOR >= (LEFTARG = vector_clock, RIGHTARG = vector_clock, FUNCTION = vector_clock_ge, COMMUTATOR = <=);
COMMENT ON OPERATOR >= (vector_clock, vector_clock) IS 'after or equal';

CREATE FUNCTION vector_clock_hash(vector_clock) RETURNS integer
	AS 'hashvarlena' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_hash(vector_clock) IS 'hash';
CREATE FUNCTION vector_clock_hash_extended(vector_clock, bigint) RETURNS bigint
	AS 'hashvarlenaextended' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_hash_extended(vector_clock, bigint) IS 'hash';
CREATE OPERATOR CLASS vector_clock_ops DEFAULT FOR TYPE vector_clock USING hash AS
	OPERATOR 1 =, FUNCTION 1 vector_clock_hash(vector_clock), FUNCTION 2 vector_clock_hash_extended(vector_clock, bigint);
COMMENT ON OPERATOR CLASS vector_clock_ops USING hash IS 'hashes vector clocks';
COMMENT ON OPERATOR FAMILY vector_clock_ops USING hash IS 'hashes vector clocks';

CREATE FUNCTION vector_clock_tick(clock vector_clock, node text) RETURNS vector_clock
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_tick(vector_clock, text) IS 'the clock with one more event of this node';

CREATE FUNCTION vector_clock_merge(a vector_clock, b vector_clock) RETURNS vector_clock
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_merge(vector_clock, vector_clock) IS 'the higher count of each node';

CREATE FUNCTION vector_clock_merge_step(internal, vector_clock) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_merge_step(internal, vector_clock) IS 'aggregate transition function';
CREATE FUNCTION vector_clock_merge_final(internal) RETURNS vector_clock
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_merge_final(internal) IS 'aggregate final function';
CREATE AGGREGATE vector_clock_merge(clock vector_clock) (
	SFUNC = vector_clock_merge_step, FINALFUNC = vector_clock_merge_final, STYPE = internal, PARALLEL = SAFE
);
COMMENT ON AGGREGATE vector_clock_merge(vector_clock) IS 'the highest count of each node';

CREATE FUNCTION vector_clock_compare(a vector_clock, b vector_clock) RETURNS text
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION vector_clock_compare(vector_clock, vector_clock) IS
	'whether a is before, after, equal to or concurrent with b';

-- Machine IDs.  src/state/lease_tuple.c knows these columns, and idgen keeps no index.
-- There are no defaults: each new session would have to read them before its first ID.

CREATE TABLE idgen_leases (
	machine_id integer NOT NULL,
	holder text NOT NULL,
	label text,
	layout snowflake_layout NOT NULL,
	valid_from timestamptz NOT NULL,
	valid_until timestamptz NOT NULL,
	displaces text,
	holder_term integer NOT NULL,
	layout_term integer NOT NULL,
	kind text NOT NULL,
	token_hash bytea,
	renewed_at timestamptz,
	expires_at timestamptz,
	grantor bigint
) USING heap WITH (fillfactor = 60);
ALTER TABLE idgen_leases REPLICA IDENTITY FULL;
GRANT SELECT ON idgen_leases TO PUBLIC;
SELECT pg_catalog.pg_extension_config_dump('idgen_leases', '');

COMMENT ON TABLE idgen_leases IS 'which servers have stamped which machine IDs into this database''s keys, and a coordinator''s leases';
COMMENT ON COLUMN idgen_leases.machine_id IS 'the whole machine field';
COMMENT ON COLUMN idgen_leases.holder IS 'the server, as hashes of its identity, its data directory, and its host and path';
COMMENT ON COLUMN idgen_leases.label IS 'the holder''s cluster_name';
COMMENT ON COLUMN idgen_leases.layout IS 'the layout of the holder''s IDs';
COMMENT ON COLUMN idgen_leases.valid_from IS 'when the holder began to use the machine ID here, by its own clock';
COMMENT ON COLUMN idgen_leases.valid_until IS 'the holder stamps no later time';
COMMENT ON COLUMN idgen_leases.displaces IS 'the holder that the machine ID was taken over from';
COMMENT ON COLUMN idgen_leases.holder_term IS 'rises with each take-over; ranks holders that displace each other';
COMMENT ON COLUMN idgen_leases.layout_term IS 'rises with each accepted layout; the highest marks the current one';
COMMENT ON COLUMN idgen_leases.kind IS 'embedded or member for a server that made keys here; lease or hold on a coordinator';
COMMENT ON COLUMN idgen_leases.token_hash IS 'a hash of the lease''s token; null once it is released';
COMMENT ON COLUMN idgen_leases.renewed_at IS 'when the holder last showed its token, by the coordinator''s clock';
COMMENT ON COLUMN idgen_leases.expires_at IS 'when the machine ID can go to another, by the coordinator''s clock';
COMMENT ON COLUMN idgen_leases.grantor IS 'a hash of the coordinator that wrote the row, by which a restore is noticed';

CREATE FUNCTION idgen_leases_guard() RETURNS trigger
	AS 'MODULE_PATHNAME' LANGUAGE C;
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON idgen_leases
	FOR EACH STATEMENT EXECUTE FUNCTION idgen_leases_guard();
ALTER TABLE idgen_leases ENABLE ALWAYS TRIGGER guard;
COMMENT ON FUNCTION idgen_leases_guard() IS 'lets only superusers write idgen_leases, and tells running sessions';
COMMENT ON TRIGGER guard ON idgen_leases IS 'lets only superusers write, and tells running sessions';

CREATE FUNCTION idgen_leases_receive() RETURNS trigger
	AS 'MODULE_PATHNAME' LANGUAGE C;
CREATE TRIGGER receive BEFORE INSERT OR UPDATE OR DELETE ON idgen_leases
	FOR EACH ROW EXECUTE FUNCTION idgen_leases_receive();
ALTER TABLE idgen_leases ENABLE REPLICA TRIGGER receive;
COMMENT ON FUNCTION idgen_leases_receive() IS 'drops a replicated row that idgen_leases has already, and a coordinator''s changes';
COMMENT ON TRIGGER receive ON idgen_leases IS 'keeps rows from circling between subscribers';

CREATE FUNCTION idgen_take_over() RETURNS integer
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
CREATE FUNCTION idgen_take_over(machine_id integer) RETURNS integer
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION idgen_take_over() IS 'claims the pinned machine ID from holders that have stopped for good';
COMMENT ON FUNCTION idgen_take_over(integer) IS 'claims a machine ID from holders that have stopped for good';

CREATE FUNCTION idgen_switch_machine_id() RETURNS integer
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION idgen_switch_machine_id() IS
	'goes on at the present time under another machine ID, after a clock that leapt forward has come back';

CREATE FUNCTION idgen_accept_layout() RETURNS snowflake_layout
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION idgen_accept_layout() IS 'allows idgen.layout although earlier IDs have another layout';

REVOKE ALL ON FUNCTION idgen_leases_guard(), idgen_leases_receive(), idgen_take_over(), idgen_take_over(integer),
	idgen_switch_machine_id(), idgen_accept_layout() FROM PUBLIC;

-- Migration.  These run with the caller's rights, who must own the table.

CREATE FUNCTION idgen_adopt(tbl regclass, col name, dry_run boolean DEFAULT false)
	RETURNS TABLE (kind text, message text)
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT ROWS 20;
COMMENT ON FUNCTION idgen_adopt(regclass, name, boolean) IS
	'makes an integer column default to snowflake_next(), and returns the statements and warnings';

CREATE FUNCTION idgen_backfill(tbl regclass, id_column name, time_column name) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION idgen_backfill(regclass, name, name) IS
	'gives each row without an ID one that carries the row''s time, and returns how many';

-- The coordinator.  These write idgen_leases directly, so EXECUTE is all that a caller needs.

CREATE FUNCTION idgen_lease_acquire(holder text, layout snowflake_layout, ttl interval,
	region integer DEFAULT NULL, machine_id integer DEFAULT NULL, clock timestamptz DEFAULT NULL,
	token uuid DEFAULT NULL, label text DEFAULT NULL, avoid integer[] DEFAULT NULL, held_until timestamptz DEFAULT NULL,
	OUT machine_id integer, OUT token uuid, OUT valid_from timestamptz, OUT valid_until timestamptz)
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION idgen_lease_acquire(text, snowflake_layout, interval, integer, integer, timestamptz, uuid, text,
	integer[], timestamptz) IS 'leases a machine ID, for the ticks that start from valid_from and before valid_until';

CREATE FUNCTION idgen_lease_renew(token uuid, ttl interval DEFAULT NULL, clock timestamptz DEFAULT NULL,
	next_token uuid DEFAULT NULL, forever boolean DEFAULT false,
	OUT machine_id integer, OUT token uuid, OUT valid_from timestamptz, OUT valid_until timestamptz)
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION idgen_lease_renew(uuid, interval, timestamptz, uuid, boolean) IS 'extends a lease';

CREATE FUNCTION idgen_lease_release(token uuid, last_id bigint DEFAULT NULL) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION idgen_lease_release(uuid, bigint) IS 'ends a lease at its last ID; false if no lease has the token';

CREATE FUNCTION idgen_lease_hold(duration interval) RETURNS timestamptz
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT;
COMMENT ON FUNCTION idgen_lease_hold(interval) IS
	'keeps new leases back, so that holders can reclaim those that a restore has lost';

REVOKE ALL ON FUNCTION
	idgen_lease_acquire(text, snowflake_layout, interval, integer, integer, timestamptz, uuid, text, integer[],
		timestamptz),
	idgen_lease_renew(uuid, interval, timestamptz, uuid, boolean), idgen_lease_release(uuid, bigint),
	idgen_lease_hold(interval) FROM PUBLIC;

-- Watching.  The function starts a subtransaction, which rules out parallel plans.

CREATE FUNCTION idgen_status(
	OUT state text,
	OUT detail text,
	OUT machine_id integer,
	OUT layout snowflake_layout,
	OUT last_id bigint,
	OUT horizon timestamptz,
	OUT layout_ends_at timestamptz,
	OUT free_machine_ids integer,
	OUT holder text,
	OUT ids_issued bigint,
	OUT full_ticks bigint,
	OUT clock_steps_back bigint,
	OUT clock_steps_forward bigint,
	OUT time_waited interval,
	OUT refusals bigint,
	OUT mode text,
	OUT lease_remaining interval,
	OUT last_renewal_at timestamptz,
	OUT last_renewal_duration interval,
	OUT last_renewal_error text,
	OUT failed_renewals bigint)
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
CREATE VIEW idgen_status AS SELECT * FROM idgen_status();
GRANT SELECT ON idgen_status TO PUBLIC;

COMMENT ON FUNCTION idgen_status() IS 'the row of the view idgen_status';
COMMENT ON VIEW idgen_status IS 'whether this server can issue Snowflake IDs, and if not, why';
COMMENT ON COLUMN idgen_status.state IS 'what a call made now would meet: ready, waiting or refusing';
COMMENT ON COLUMN idgen_status.detail IS 'the reason, the remedy and any warnings';
COMMENT ON COLUMN idgen_status.machine_id IS 'null until an automatic one has been chosen';
COMMENT ON COLUMN idgen_status.layout IS 'the server''s idgen.layout';
COMMENT ON COLUMN idgen_status.last_id IS 'the last ID issued since the server started';
COMMENT ON COLUMN idgen_status.horizon IS 'the time on disk that no ID of this machine ID has passed';
COMMENT ON COLUMN idgen_status.layout_ends_at IS 'the last tick of the layout';
COMMENT ON COLUMN idgen_status.free_machine_ids IS 'automatic machine IDs that no known server has had';
COMMENT ON COLUMN idgen_status.holder IS 'this server''s name in idgen_leases';
COMMENT ON COLUMN idgen_status.ids_issued IS 'since the server started, like all the counters';
COMMENT ON COLUMN idgen_status.full_ticks IS 'ticks whose sequence was used up';
COMMENT ON COLUMN idgen_status.clock_steps_back IS 'times that the clock read less than it had before';
COMMENT ON COLUMN idgen_status.clock_steps_forward IS 'leaps of more than a minute';
COMMENT ON COLUMN idgen_status.time_waited IS 'time that calls have slept, summed over sessions';
COMMENT ON COLUMN idgen_status.refusals IS 'calls for an ID that ended in an error';
COMMENT ON COLUMN idgen_status.mode IS 'embedded, coordinator, or leaving while the coordinator has yet to be told';
COMMENT ON COLUMN idgen_status.lease_remaining IS 'how long IDs flow if the coordinator fails now; null when embedded';
COMMENT ON COLUMN idgen_status.last_renewal_at IS 'when the last attempt to get or renew a lease began';
COMMENT ON COLUMN idgen_status.last_renewal_duration IS 'how long it took, with connecting';
COMMENT ON COLUMN idgen_status.last_renewal_error IS 'why it failed, or null';
COMMENT ON COLUMN idgen_status.failed_renewals IS 'attempts that have failed';
