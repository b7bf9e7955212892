-- The indexes that ALTER TABLE makes anew from their parent's, under a name of its own choice.
SELECT pg_partition_root(index)::text, rel, relname
FROM rebuilt_indexes JOIN pg_class c ON c.oid = index
WHERE relispartition
ORDER BY index::regclass::text COLLATE "C"
