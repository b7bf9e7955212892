-- Any role can take an advisory lock, and so could stall the coordinator.  Nothing is ever committed to this table, so
-- it needs nothing from a dump.  Vacuum must not truncate it, as take_lock() would mistake that lock for a caller's.
CREATE TABLE idgen_catalog.locks (subject text, key integer, PRIMARY KEY (subject, key)) WITH (vacuum_truncate = off);
COMMENT ON TABLE idgen_catalog.locks IS 'is always empty; the coordinator''s calls wait for each other on its key';
