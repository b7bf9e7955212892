-- A role needs no grant of its own if it inherits one.  If the function has been dropped, the statement is NULL.
SELECT statement FROM (
	SELECT 1, format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT ', $1::regclass, $2)
		|| (SELECT call FROM generator_calls WHERE function = $3)
	WHERE EXISTS (SELECT FROM target WHERE NOT adopted)
	UNION ALL
	SELECT 2, format('GRANT EXECUTE ON FUNCTION %s TO %s', $3::regprocedure, name)
	FROM locked_out member
	WHERE NOT EXISTS (SELECT FROM locked_out other WHERE other.role <> member.role
		AND (other.role = 0 OR (member.role <> 0 AND pg_has_role(member.role, other.role, 'USAGE'))))
) steps(step, statement)
ORDER BY step, statement COLLATE "C"
