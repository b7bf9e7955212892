COMMENT ON COLUMN idgen_leases.valid_from IS 'the time in the holder''s IDs when it began to use the machine ID here';
