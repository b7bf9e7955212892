-- The columns for which a partition bound, a check or a domain may rule out the new IDs.
SELECT rel, num FROM linked JOIN pg_class c ON c.oid = rel
WHERE relkind = 'p' OR (typtype = 'd' AND attinhcount = 0)
	OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = rel AND contype = 'c' AND conislocal AND num = ANY (conkey))
ORDER BY rel, num
