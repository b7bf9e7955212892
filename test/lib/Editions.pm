# Gives the same inputs to a server with the extension and to one with the
# portable edition, and compares what they answer.
package Editions;

use strict;
use warnings;

use Encode 'encode';
use IdgenNode;
use List::Util qw(head pairkeys pairs);
use Portable;
use Test::More;

# IDGEN_SEED makes another run.
sub new
{
	my ($class) = @_;
	my $seed = $ENV{IDGEN_SEED} // 1;
	my $self = bless { extension => IdgenNode->create('extension'), portable => Portable->create('portable') }, $class;

	note "seed $seed";
	srand $seed;
	return $self;
}

# A line of COPY, from characters. An undefined value is null.
sub copy_line
{
	my (@values) = @_;
	my @fields = map { defined $_ ? s/([\\\t\r\n])/sprintf '\\%03o', ord $1/ger : '\\N' } @values;

	return encode('UTF-8', join "\t", @fields) . "\n";
}

# The outcome for each row is the expression's value, or all that its error says.
sub script
{
	my (%case) = @_;
	my $columns = join ', ', map { "@$_" } pairs @{ $case{columns} };
	my $names = join ', ', pairkeys @{ $case{columns} };
	my $rows = join '', map { copy_line(@$_) } @{ $case{rows} };

	return <<"SQL";
SET client_encoding = 'UTF8';
CREATE TEMP TABLE inputs ($columns, line serial);
COPY inputs ($names) FROM STDIN;
$rows\\.
CREATE FUNCTION pg_temp.outcome($columns) RETURNS text LANGUAGE plpgsql AS \$outcome\$
DECLARE
	error_detail text;
	error_hint text;
BEGIN
	RETURN 'value ' || coalesce(($case{expression})::text, 'null');
EXCEPTION WHEN OTHERS THEN
	GET STACKED DIAGNOSTICS error_detail = PG_EXCEPTION_DETAIL, error_hint = PG_EXCEPTION_HINT;
	RETURN concat_ws(' | ', 'error ' || SQLSTATE, SQLERRM, error_detail, error_hint);
END \$outcome\$;
@{[ $case{settings} // '' ]};
COPY (SELECT pg_temp.outcome($names) FROM inputs ORDER BY line) TO STDOUT;
SQL
}

# One test, that an expression has the same outcome in both editions for each row.
#
#   columns     names and types, as in [ id => 'bigint', layout => 'text' ]
#   rows        arrays of values for those
#   expression  SQL that uses those names
#   settings    SQL to run once the rows are loaded (optional)
#   database    (optional)
#
# It also fails if no row gives a value, as when the expression is misspelt.
sub agree
{
	my ($self, $name, %case) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $script = script(%case);
	my ($extension, $portable) =
	  map { [ split /\n/, $self->{$_}->sql($script, $case{database}) ] } qw(extension portable);
	my @differences = grep { $extension->[$_] ne $portable->[$_] } keys @{ $case{rows} };
	my $values = grep { /^value / } @$extension;

	note "$name: $values values and ", @$extension - $values, ' errors';
	return 1 if ok($values && !@differences, $name);
	diag $values ? @differences . ' rows differ' : "no row gives a value: $extension->[0]";
	diag '    input: ', copy_line(@{ $case{rows}[$_] }), "extension: $extension->[$_]\n portable: $portable->[$_]"
	  for head 5, @differences;
	return 0;
}

1;
