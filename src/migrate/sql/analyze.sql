-- A change of type drops the statistics of the column.
SELECT DISTINCT format('ANALYZE %s', rel::regclass) COLLATE "C"
FROM widened JOIN pg_class c ON c.oid = rel
WHERE NOT relispartition AND relkind <> 'f'
ORDER BY 1
