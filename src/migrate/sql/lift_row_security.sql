-- The owner checks a rebuilt foreign key by a query, and must see all rows.  Each statement, and what undoes it.
SELECT format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY', rel::regclass) COLLATE "C",
	format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', rel::regclass)
FROM key_ends JOIN pg_class c ON c.oid = rel
WHERE row_security_active(rel) AND pg_has_role(relowner, 'USAGE')
ORDER BY 1
