\set ECHO none
-- Lists all that programs can rely on.  A release may add to expected/interface.out.  Any other change needs a step in
-- CHANGELOG.md.  The upgrade tests run this too.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS idgen;
LOAD 'idgen';
\pset format unaligned
\pset tuples_only on

CREATE TEMP VIEW members AS
SELECT objid AS oid, classid FROM pg_depend
WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'idgen') AND deptype = 'e';

CREATE FUNCTION pg_temp.grants(acl aclitem[], kind "char", owner oid) RETURNS text LANGUAGE sql AS $$
	SELECT coalesce(string_agg(grant_text, ', ' ORDER BY grant_text COLLATE "C"), 'no grants')
	FROM aclexplode(coalesce(acl, acldefault(kind, owner))),
		format('%s to %s', lower(privilege_type), coalesce(nullif(grantee, 0)::regrole::text, 'public')) grant_text
	WHERE grantee <> owner
$$;

CREATE TEMP VIEW listing AS
-- Not from pg_available_extension_versions, which is blind to the folder that Debian's build tests in.
SELECT format('extension idgen %s: ', extversion) ||
	concat_ws(', ', CASE WHEN extrelocatable THEN 'relocatable' END, 'dumps ' || extconfig::regclass[]::text) AS line
FROM pg_extension WHERE extname = 'idgen'
UNION ALL
SELECT format('%s %s(%s)%s: ', CASE prokind WHEN 'a' THEN 'aggregate' WHEN 'p' THEN 'procedure' ELSE 'function' END, proname,
		pg_get_function_arguments(oid), ' -> ' || pg_get_function_result(oid)) ||
	concat_ws(', ', CASE provolatile WHEN 'i' THEN 'immutable' WHEN 's' THEN 'stable' ELSE 'volatile' END,
		'parallel ' || CASE proparallel WHEN 's' THEN 'safe' WHEN 'r' THEN 'restricted' ELSE 'unsafe' END,
		CASE WHEN proisstrict THEN 'strict' END, CASE WHEN proleakproof THEN 'leakproof' END,
		CASE WHEN prosecdef THEN 'security definer' END, 'support ' || nullif(prosupport::oid, 0)::regproc,
		pg_temp.grants(proacl, 'f', proowner))
FROM pg_proc JOIN members USING (oid) WHERE classid = 'pg_proc'::regclass
UNION ALL
SELECT format('type %s: length %s, alignment %s, storage %s, category %s, %s', typname, typlen, typalign, typstorage,
	typcategory, pg_temp.grants(typacl, 'T', typowner))
FROM pg_type JOIN members USING (oid) WHERE classid = 'pg_type'::regclass AND typelem = 0 AND typrelid = 0
UNION ALL
SELECT format('cast %s to %s: %s, %s', castsource::regtype, casttarget::regtype,
	CASE castcontext WHEN 'i' THEN 'implicit' WHEN 'a' THEN 'assignment' ELSE 'explicit' END,
	CASE castmethod WHEN 'b' THEN 'same bytes' WHEN 'i' THEN 'through text' ELSE castfunc::regproc::text END)
FROM pg_cast JOIN members USING (oid) WHERE classid = 'pg_cast'::regclass
UNION ALL
SELECT format('operator %s %s %s -> %s: ', oprleft::regtype, oprname, oprright::regtype, oprresult::regtype) ||
	concat_ws(', ', oprcode, CASE WHEN oprcanhash THEN 'hashes' END, CASE WHEN oprcanmerge THEN 'merges' END,
		'commutator ' || nullif(oprcom, 0)::regoperator, 'negator ' || nullif(oprnegate, 0)::regoperator)
FROM pg_operator JOIN members USING (oid) WHERE classid = 'pg_operator'::regclass
UNION ALL
SELECT format('operator class %s using %s for %s: ', opcname, (SELECT amname FROM pg_am WHERE oid = opcmethod),
		opcintype::regtype) ||
	concat_ws(', ', CASE WHEN opcdefault THEN 'default' END,
		(SELECT string_agg(amopopr::regoperator::text, ' ' ORDER BY amopstrategy, amopopr::regoperator::text COLLATE "C")
		 FROM pg_amop WHERE amopfamily = opcfamily))
FROM pg_opclass JOIN members USING (oid) WHERE classid = 'pg_opclass'::regclass
UNION ALL
SELECT format('%s %s: %s', CASE relkind WHEN 'v' THEN 'view' WHEN 'S' THEN 'sequence' ELSE 'table' END, oid::regclass,
	pg_temp.grants(relacl, 'r', relowner))
FROM pg_class JOIN members USING (oid) WHERE classid = 'pg_class'::regclass
UNION ALL
SELECT format('column of %s, %s: %s %s', attrelid::regclass, to_char(attnum, 'FM00'), attname,
	format_type(atttypid, atttypmod)) || CASE WHEN attnotnull THEN ' not null' ELSE '' END
FROM pg_attribute JOIN members ON oid = attrelid WHERE classid = 'pg_class'::regclass AND attnum > 0
	AND oid NOT IN (SELECT seqrelid FROM pg_sequence)
UNION ALL
SELECT format('setting %s: ', name) ||
	concat_ws(', ', vartype, 'in ' || unit, 'default ' || quote_literal(boot_val), min_val || ' to ' || max_val,
		'one of ' || enumvals::text, context)
FROM pg_settings WHERE name LIKE 'idgen.%'
UNION ALL
-- No new kind of object goes unlisted.  Families and implied types follow from the above.
SELECT pg_describe_object(classid, oid, 0) FROM members
WHERE classid <> ALL ('{pg_proc, pg_type, pg_cast, pg_operator, pg_opclass, pg_opfamily, pg_class}'::regclass[]);

SELECT line FROM listing ORDER BY line COLLATE "C";
