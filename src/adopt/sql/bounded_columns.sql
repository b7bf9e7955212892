-- The columns for which a partition bound or a check may rule out the new IDs.
SELECT rel, num FROM linked JOIN pg_class c ON c.oid = rel
WHERE relkind = 'p' OR (relchecks > 0 AND attinhcount = 0)
ORDER BY rel, num
