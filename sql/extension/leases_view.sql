-- idgen_leases shows the claims and the leases together.  LOCK TABLE on a view also locks its tables, so there is a
-- function in between.  The planner inlines that.

CREATE FUNCTION idgen_catalog.all_rows() RETURNS TABLE (machine_id integer, holder text, label text,
	layout snowflake_layout, valid_from timestamptz, valid_until timestamptz, displaces text, holder_term integer,
	layout_term integer, kind text, token_hash bytea, renewed_at timestamptz, expires_at timestamptz, grantor bigint)
	LANGUAGE sql STABLE PARALLEL SAFE AS $$
	SELECT machine_id, holder, label, layout, valid_from, valid_until, displaces, holder_term, layout_term, kind,
		NULL::pg_catalog.bytea, NULL::pg_catalog.timestamptz, NULL::pg_catalog.timestamptz, NULL::bigint
	FROM idgen_catalog.claims
	UNION ALL
	SELECT machine_id, holder, label, layout, valid_from, valid_until, NULL::pg_catalog.text, 0, layout_term, kind,
		token_hash, renewed_at, expires_at, grantor
	FROM idgen_catalog.leases
$$;
COMMENT ON FUNCTION idgen_catalog.all_rows() IS 'the rows of the view idgen_leases';

CREATE VIEW idgen_leases AS SELECT * FROM idgen_catalog.all_rows();

COMMENT ON VIEW idgen_leases IS 'which servers have stamped which machine IDs into this database''s keys, and a coordinator''s leases';
COMMENT ON COLUMN idgen_leases.machine_id IS 'the whole machine field';
COMMENT ON COLUMN idgen_leases.holder IS 'the server, as hashes of its identity, its data directory, and its host and path';
COMMENT ON COLUMN idgen_leases.label IS 'the holder''s cluster_name';
COMMENT ON COLUMN idgen_leases.layout IS 'the layout of the holder''s IDs';
COMMENT ON COLUMN idgen_leases.valid_from IS 'the time in the holder''s IDs when it began to use the machine ID here';
COMMENT ON COLUMN idgen_leases.valid_until IS 'the holder stamps no later time';
COMMENT ON COLUMN idgen_leases.displaces IS 'the holder that the machine ID was taken over from';
COMMENT ON COLUMN idgen_leases.holder_term IS 'rises with each take-over; ranks holders that displace each other';
COMMENT ON COLUMN idgen_leases.layout_term IS 'rises with each accepted layout; the highest marks the current one';
COMMENT ON COLUMN idgen_leases.kind IS 'embedded or member for a server that made keys here; lease or hold on a coordinator';
COMMENT ON COLUMN idgen_leases.token_hash IS 'a hash of the lease''s token; null once it is released';
COMMENT ON COLUMN idgen_leases.renewed_at IS 'when the holder last showed its token, by the coordinator''s clock';
COMMENT ON COLUMN idgen_leases.expires_at IS 'when the machine ID can go to another, by the coordinator''s clock';
COMMENT ON COLUMN idgen_leases.grantor IS 'a hash of the coordinator that wrote the row, by which a restore is noticed';

-- This runs with the caller's rights on the tables.  A dump of 0.1.0 is restored through it.
CREATE FUNCTION idgen_catalog.write_row() RETURNS trigger
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	IF OLD.kind IN ('lease', 'hold') THEN
		-- If the holder has renewed since the caller read the row, the row may no longer be what the caller meant.
		PERFORM FROM idgen_catalog.leases WHERE (machine_id, holder, valid_until, token_hash)
			IS NOT DISTINCT FROM (OLD.machine_id, OLD.holder, OLD.valid_until, OLD.token_hash) FOR UPDATE;
		IF NOT FOUND THEN
			RETURN NULL;
		ELSIF NEW.kind IN ('lease', 'hold') THEN
			-- In place, so that a call which waits for the row finds it.
			UPDATE idgen_catalog.leases SET (machine_id, holder, label, layout, valid_from, valid_until, layout_term,
				kind, token_hash, renewed_at, expires_at, grantor) = (NEW.machine_id, NEW.holder, NEW.label, NEW.layout,
				NEW.valid_from, NEW.valid_until, NEW.layout_term, NEW.kind, NEW.token_hash, NEW.renewed_at,
				NEW.expires_at, NEW.grantor)
			WHERE machine_id = OLD.machine_id;
			RETURN NEW;
		END IF;
		DELETE FROM idgen_catalog.leases WHERE machine_id = OLD.machine_id;
	ELSIF TG_OP <> 'INSERT' THEN
		-- Claims have no key, and each of two duplicates comes here by itself.
		DELETE FROM idgen_catalog.claims WHERE ctid = (
			SELECT ctid FROM idgen_catalog.claims
			WHERE (machine_id, holder, label, layout::text, valid_from, valid_until, displaces, holder_term, layout_term,
				kind) IS NOT DISTINCT FROM (OLD.machine_id, OLD.holder, OLD.label, OLD.layout::text, OLD.valid_from,
				OLD.valid_until, OLD.displaces, OLD.holder_term, OLD.layout_term, OLD.kind)
			LIMIT 1);
		IF NOT FOUND THEN
			RETURN NULL;
		END IF;
	END IF;

	IF TG_OP = 'DELETE' THEN
		RETURN OLD;
	ELSIF NEW.kind IN ('lease', 'hold') THEN
		INSERT INTO idgen_catalog.leases (machine_id, holder, label, layout, valid_from, valid_until, layout_term, kind,
			token_hash, renewed_at, expires_at, grantor)
		VALUES (NEW.machine_id, NEW.holder, NEW.label, NEW.layout, NEW.valid_from, NEW.valid_until, NEW.layout_term,
			NEW.kind, NEW.token_hash, NEW.renewed_at, NEW.expires_at, NEW.grantor);
	ELSE
		INSERT INTO idgen_catalog.claims (machine_id, holder, label, layout, valid_from, valid_until, displaces,
			holder_term, layout_term, kind)
		VALUES (NEW.machine_id, NEW.holder, NEW.label, NEW.layout, NEW.valid_from, NEW.valid_until, NEW.displaces,
			NEW.holder_term, NEW.layout_term, NEW.kind);
	END IF;
	RETURN NEW;
END $$;
COMMENT ON FUNCTION idgen_catalog.write_row() IS 'passes a change of idgen_leases on to its tables';

CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE ON idgen_leases
	FOR EACH STATEMENT EXECUTE FUNCTION idgen_leases_guard();
CREATE TRIGGER write_row INSTEAD OF INSERT OR UPDATE OR DELETE ON idgen_leases
	FOR EACH ROW EXECUTE FUNCTION idgen_catalog.write_row();

