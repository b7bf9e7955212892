SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;

CREATE TEMP VIEW members AS
SELECT classid, objid FROM pg_depend
WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'idgen') AND deptype = 'e';

-- Every object and column has a comment, but for implied types, and the columns that idgen_leases describes.
SELECT pg_describe_object(classid, objid, 0) AS uncommented FROM members
WHERE NOT EXISTS (SELECT FROM pg_description WHERE (classoid, objoid, objsubid) = (classid, objid, 0))
  AND objid NOT IN (SELECT oid FROM pg_type WHERE typelem <> 0 OR typrelid <> 0)
UNION ALL
SELECT pg_describe_object(classid, objid, attnum) FROM members JOIN pg_attribute ON attrelid = objid
WHERE attnum > 0 AND col_description(attrelid, attnum) IS NULL AND attrelid NOT IN (SELECT seqrelid FROM pg_sequence)
  AND NOT (attrelid IN ('idgen_catalog.claims'::regclass, 'idgen_catalog.leases'::regclass)
           AND attname IN (SELECT attname FROM pg_attribute WHERE attrelid = 'idgen_leases'::regclass));
