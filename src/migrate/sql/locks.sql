-- In the order in which queries take them: views from the outside in, tables from the top down, then sequences.
SELECT rel FROM locked JOIN pg_class c ON c.oid = rel LEFT JOIN replaced ON kind = 'VIEW' AND object = rel
ORDER BY depth DESC NULLS LAST, rel <> $1, relkind = 'S', relispartition, rel
