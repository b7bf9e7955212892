-- What keeps version 7 UUIDs in order.  They have a lock of their own, so they never wait for the Snowflake generator.
CREATE SEQUENCE idgen_catalog.last_stamp MINVALUE -9223372036854775808;
COMMENT ON SEQUENCE idgen_catalog.last_stamp IS 'the ordered half of the latest version 7 UUID';
CREATE VIEW idgen_catalog.stamp_lock AS SELECT;
COMMENT ON VIEW idgen_catalog.stamp_lock IS 'is locked in SHARE UPDATE EXCLUSIVE mode to change last_stamp';
