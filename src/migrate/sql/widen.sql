-- One statement for each table, so that it is rewritten once.
SELECT format('ALTER TABLE %s %s', rel::regclass,
	string_agg(format('ALTER COLUMN %I TYPE bigint', attname), ', ' ORDER BY num))
FROM widened
WHERE attinhcount = 0
GROUP BY rel
ORDER BY rel <> $1, rel::regclass::text COLLATE "C"
