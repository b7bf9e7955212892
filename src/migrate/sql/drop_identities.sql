-- An identity takes its sequence with it, which others may call.  So a plain one takes its name and position.
SELECT statement
FROM identities JOIN replaced ON kind = 'SEQUENCE' AND object = sequence
	JOIN pg_sequence ON seqrelid = sequence
	JOIN pg_class c ON c.oid = sequence,
	unnest(ARRAY[
		format('ALTER SEQUENCE %s RENAME TO idgen_old_identity', name),
		format('CREATE %sSEQUENCE %s AS %s INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s%s',
			CASE relpersistence WHEN 'u' THEN 'UNLOGGED ' END, name, seqtypid::regtype, seqincrement, seqmin, seqmax,
			seqstart, seqcache, CASE WHEN seqcycle THEN ' CYCLE' END),
		format('SELECT setval(%L, last_value, is_called) FROM %I.idgen_old_identity',
			name, (parse_ident(name))[1]),
		format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', rel::regclass, $2)
	]) WITH ORDINALITY steps(statement, step)
ORDER BY name COLLATE "C", step
