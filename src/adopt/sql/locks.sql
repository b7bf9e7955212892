-- In the order in which queries take them: views from the outside in, then tables from the top down.  Sequences are
-- left to their ALTER, as they are locked last in any INSERT.
SELECT rel FROM locked JOIN pg_class c ON c.oid = rel LEFT JOIN replaced ON kind = 'VIEW' AND object = rel
WHERE relkind <> 'S'
ORDER BY depth DESC NULLS LAST, rel <> $1, relispartition, rel
