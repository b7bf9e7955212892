-- A coordinator's leases, one for each machine ID, and its hold.
--
-- Each renewal changes token_hash, so that has no index.  Renewals are then HOT updates, and the table stays small
-- even if it is never vacuumed.

CREATE TABLE idgen_catalog.leases (
	machine_id integer PRIMARY KEY,
	holder text NOT NULL,
	label text,
	layout snowflake_layout NOT NULL,
	valid_from timestamptz NOT NULL,
	valid_until timestamptz NOT NULL,
	layout_term integer NOT NULL,
	kind text NOT NULL,
	token_hash bytea,
	renewed_at timestamptz,
	expires_at timestamptz,
	grantor bigint
) USING heap WITH (fillfactor = 60);

COMMENT ON TABLE idgen_catalog.leases IS 'a coordinator''s rows of idgen_leases, whose columns these are';
COMMENT ON COLUMN idgen_catalog.leases.machine_id IS '-1 for the hold';
COMMENT ON COLUMN idgen_catalog.leases.expires_at IS 'null stands for valid_until';

-- A hold after a restore counts from the first call.  The hold may refuse that very call, and the error would roll back
-- a row, so the call's time is kept in sequences.  Dumps leave them out, so that each restore begins a new hold.
CREATE SEQUENCE idgen_catalog.opened_at_ms MINVALUE -9223372036854775808;
CREATE SEQUENCE idgen_catalog.opened_by MINVALUE -9223372036854775808;
COMMENT ON SEQUENCE idgen_catalog.opened_at_ms IS
	'when a call first found only another coordinator''s leases, in Unix ms';
COMMENT ON SEQUENCE idgen_catalog.opened_by IS
	'the coordinator, and the start of its server, which that call reached';

