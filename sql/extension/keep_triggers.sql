-- A restore with --disable-triggers turns the tables' triggers off, and then on in a mode that subscriptions skip.
CREATE FUNCTION idgen_catalog.keep_triggers() RETURNS event_trigger
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	command text;
BEGIN
	FOR command IN
		SELECT DISTINCT format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', object_identity, tgname)
		FROM pg_event_trigger_ddl_commands() JOIN pg_trigger ON tgrelid = objid
		WHERE object_identity IN ('idgen_catalog.claims', 'idgen_catalog.leases') AND tgenabled <> 'A'
			AND NOT tgisinternal
	LOOP
		EXECUTE command;
	END LOOP;
END $$;
CREATE EVENT TRIGGER idgen_keep_triggers ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
	EXECUTE FUNCTION idgen_catalog.keep_triggers();
ALTER EVENT TRIGGER idgen_keep_triggers ENABLE ALWAYS;
COMMENT ON FUNCTION idgen_catalog.keep_triggers() IS 'turns the triggers on idgen''s tables back on';
COMMENT ON EVENT TRIGGER idgen_keep_triggers IS 'keeps the triggers on idgen''s tables on';

