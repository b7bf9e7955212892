-- A snowflake is read as people paste it.

CREATE OR REPLACE FUNCTION snowflake_in(cstring) RETURNS snowflake
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

-- An exclusion constraint could use uuid's "=" for a ulid column, as btree_gist needs.  A dump spells that
-- pg_catalog.=, which is about to mean ulid's, so it would no longer restore.

DO $$
DECLARE
	ulid pg_catalog.oid := 'ulid'::pg_catalog.regtype;
	path pg_catalog.text := pg_catalog.current_setting('search_path');
	obstacle record;
BEGIN
	SET LOCAL search_path = pg_catalog, pg_temp;
	FOR obstacle IN
		WITH RECURSIVE ulids(type) AS (SELECT ulid UNION SELECT oid FROM pg_type JOIN ulids ON typbasetype = type)
		SELECT conname, conrelid::regclass AS name, attname
		FROM pg_constraint, unnest(conkey, conexclop) k(number, operator), pg_attribute, pg_operator o
		WHERE (attrelid, attnum) = (conrelid, number) AND atttypid IN (TABLE ulids)
			AND o.oid = k.operator AND oprleft = 'uuid'::regtype
	LOOP
		RAISE object_not_in_prerequisite_state USING
			MESSAGE = format('cannot update idgen while constraint "%s" on %s compares a ulid column as a uuid',
				obstacle.conname, obstacle.name),
			DETAIL = 'After the update, a dump of the constraint would not restore.',
			HINT = format('Make it again with (%I::uuid) in place of the column.', obstacle.attname);
	END LOOP;
	PERFORM set_config('search_path', path, true);
END $$;

