-- A coordinator's leases, one for each machine ID, and its hold.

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

