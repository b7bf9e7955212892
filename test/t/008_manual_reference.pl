# The manual's reference describes what the catalog has: no more, no less, and
# the same.
use strict;
use warnings;

use IdgenNode;
use Manual qw(:DEFAULT pages prose table_rows);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = IdgenNode->create('main');
my $REFERENCE = slurp_file('docs/reference.md');

# "ours" are the extension's objects, but for its private ones.
# "functions" are those for users: no type,
# cast, operator, aggregate, trigger or other function is built on them. A mere call does not count.
$node->sql(<<'SQL');
CREATE VIEW ours AS
SELECT classid, objid FROM pg_depend
WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'idgen')
	AND (pg_identify_object(classid, objid, 0)).schema IS DISTINCT FROM 'idgen_catalog';

CREATE VIEW functions AS
SELECT oid, proname, pronargs, pronargdefaults, provolatile, proparallel, proisstrict, proretset, prorettype,
	ARRAY(SELECT concat_ws(' ', name, type::regtype)
		FROM unnest(coalesce(proallargtypes, proargtypes), proargnames, proargmodes) a(type, name, mode)
		WHERE coalesce(mode, 'i') NOT IN ('o', 't')) AS inputs,
	ARRAY(SELECT concat_ws(' ', name, type::regtype)
		FROM unnest(proallargtypes, proargnames, proargmodes) a(type, name, mode) WHERE mode IN ('o', 'b', 't')) AS outputs
FROM pg_proc
WHERE (tableoid, oid) IN (TABLE ours) AND NOT EXISTS (
	SELECT FROM pg_depend d
	WHERE (refclassid, refobjid) = (pg_proc.tableoid, pg_proc.oid) AND d.classid <> 'pg_rewrite'::regclass
		AND (d.classid, d.objid) NOT IN (SELECT p.tableoid, p.oid FROM pg_proc p WHERE prosqlbody IS NOT NULL));
SQL

sub catalog
{
	my ($sql) = @_;
	return split /\n/, $node->sql($sql) =~ s/timestamp with time zone/timestamptz/gr;
}

# The pieces of code in a cell.
sub names
{
	my ($cell) = @_;
	return $cell =~ /`([^`]+)`/g;
}

# Compares lines in the manual with those that a query gives.
sub agrees
{
	my ($what, $documented, $sql) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my %surplus;

	$surplus{$_}++ for @$documented;
	$surplus{$_}-- for catalog($sql);
	my @faults = map { ($surplus{$_} > 0 ? 'only in the manual' : 'only in the catalog') . ": $_" }
	  grep { $surplus{$_} } sort keys %surplus;

	return ok(@$documented && !@faults, "$what: " . @$documented) || diag join "\n", @faults;
}

# One line for each number of arguments that "f(a t [, b t]) → t" allows.
sub forms_of
{
	my ($signature, $volatility) = @_;
	my ($name, $arguments, $result) = $signature =~ /^(\w+)\((.*?)\) → (.*)/ or return $signature;
	my ($usual, $other, $deciding) = $volatility =~ /^(\w+)(?:; (\w+) with `(\w+)`)?$/;
	my ($given, @forms) = ('');

	for my $part (split(/ ?\[(?!\])/, $arguments =~ s/(?<!\[)\]//gr . ' ', -1))
	{
		$given .= $part =~ s/ $//r;
		push @forms, "$name($given) → $result|" . ($deciding && $given =~ /\b$deciding / ? $other : $usual);
	}
	return @forms;
}

sub documented_functions
{
	my ($row) = @_;
	return map { forms_of($_, $row->{Volatility}) } names($row->{Function});
}

# The columns of a function that is behind a view are checked as the view's.
agrees('forms of functions', [ map { documented_functions($_) } table_rows($REFERENCE, 'Function') ], <<'SQL');
SELECT DISTINCT format('%s(%s) → %s%s', proname, array_to_string(inputs[:n], ', '), CASE WHEN proretset THEN 'setof ' END,
		CASE WHEN outputs = '{}' OR to_regclass(proname) IS NOT NULL THEN prorettype::regtype::text
		ELSE '(' || array_to_string(outputs, ', ') || ')' END),
	CASE provolatile WHEN 'i' THEN 'immutable' WHEN 's' THEN 'stable' ELSE 'volatile' END
FROM functions, generate_series(pronargs - pronargdefaults, pronargs::integer) n
SQL

my %exceptions = map { $_->{Exception} => [ names($_->{Functions}) ] } table_rows($REFERENCE, 'Exception');
my %conditions = (
	'Not granted to `PUBLIC`' => "NOT has_function_privilege('public', oid, 'EXECUTE')",
	'`PARALLEL UNSAFE`' => "proparallel = 'u'",
	'`PARALLEL RESTRICTED`' => "proparallel = 'r'",
	'Not `STRICT`' => "NOT proisstrict AND pronargs > 0 AND proname NOT IN ('min', 'max')");
agrees($_, $exceptions{$_} // [], "SELECT DISTINCT proname FROM functions WHERE $conditions{$_}")
  for sort keys %conditions;

agrees('types',
	[ map { join '|', names($_->{Type}), $_->{Bytes} } table_rows(section('reference', 'Types'), 'Type') ], <<'SQL');
SELECT typname, coalesce(nullif(typlen, -1)::text, 'varies') FROM pg_type
WHERE (tableoid, oid) IN (TABLE ours) AND typrelid = 0 AND typarray <> 0 AND typtype <> 'd'
SQL

my @casts;
for my $row (table_rows(section('reference', 'Casts'), 'From'))
{
	for my $from (names($row->{From}))
	{
		push @casts, map { "$from|$_|$row->{Happens}" } names($row->{To});
	}
}
agrees('casts', \@casts, <<'SQL');
SELECT castsource::regtype, casttarget::regtype,
	CASE castcontext WHEN 'i' THEN 'implicitly' WHEN 'a' THEN 'in an assignment' ELSE 'explicitly' END
FROM pg_cast WHERE (tableoid, oid) IN (TABLE ours)
SQL

my (@operators, @classes);
for my $row (table_rows(section('reference', 'Operators'), 'Type'))
{
	my ($type) = names($row->{Type});
	my %methods = $row->{'Operator classes'} =~ /`(\w+)` \((.*?)\)/g;

	push @operators, map { "$type|$_|$type" } names($row->{Operators});
	for my $class (keys %methods)
	{
		push @classes, map { "$type|$class|$class|$_|t" } split /, /, $methods{$class};
	}
}
agrees('operators', \@operators,
	q{SELECT oprleft::regtype, oprname, oprright::regtype FROM pg_operator
	  WHERE (tableoid, oid) IN (TABLE ours) AND oprnamespace = 'pg_catalog'::regnamespace});
agrees('operator classes and families', \@classes, <<'SQL');
SELECT opcintype::regtype, opcname, opfname, amname, opcdefault
FROM pg_opfamily f JOIN pg_am ON pg_am.oid = opfmethod LEFT JOIN pg_opclass ON opcfamily = f.oid
WHERE (f.tableoid, f.oid) IN (TABLE ours) AND opfname <> 'snowflake_min_max_ops'
SQL

my @columns;
for my $relation ($REFERENCE =~ /^### `(\w+)`$/mg)
{
	for my $row (table_rows(section('reference', "`$relation`"), 'Column'))
	{
		push @columns, map { join '|', $relation, $_, names($row->{Type}) } names($row->{Column});
	}
}
agrees('columns of tables and views', \@columns, <<'SQL');
SELECT attrelid::regclass, attname, atttypid::regtype FROM pg_attribute
WHERE ('pg_class'::regclass, attrelid) IN (TABLE ours) AND attnum > 0 AND NOT attisdropped
SQL

my @settings = table_rows(section('reference', 'Settings'), 'Name');
agrees('settings', [ map { join('|', @$_{ 'Name', 'Default', 'Set by' }) =~ tr/`//dr } @settings ], <<'SQL');
LOAD 'idgen';
SELECT name, coalesce(nullif(current_setting(name), ''), 'empty'),
	CASE context WHEN 'sighup' THEN 'reload' WHEN 'user' THEN 'any user' ELSE context END
FROM pg_settings WHERE name LIKE 'idgen.%'
SQL

# On any page, what looks like a setting or a call of ours is one.
my %exists = map { $_ => 1 } catalog('SELECT proname FROM pg_proc'), map { names($_->{Name}) } @settings;
$exists{$_} = 1 for slurp_file('idgen-portable.sql') =~ /^CREATE FUNCTION (\w+)\(/mg;
my $prefixes = join '|', catalog("SELECT DISTINCT split_part(proname, '_', 1) FROM functions");
for my $page (pages())
{
	my @named = prose($page) =~ /`((?:$prefixes)_\w+(?=\()|idgen\.(?!(?:so|c|control)`)\w+(?=`))/g;

	is(join(' ', grep { !$exists{$_} } @named), '', "$page names only functions and settings that exist");
}

done_testing();
