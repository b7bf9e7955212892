# The command line of pg_idgen migrate, what it prints, and the manual's example.
use strict;
use warnings;

use IdgenNode;
use IPC::Run;
use Manual;
use Migration;
use Test::More;

my $node = IdgenNode->create('main', empty => 1, conf => 'fsync = off');

$node->start;
create_app($node);
$node->sql('CREATE SCHEMA "Other" AUTHORIZATION app');
as_app(
	$node, qq{
	CREATE TABLE "User" (id serial PRIMARY KEY);
	CREATE TABLE orders (id serial PRIMARY KEY, "userId" integer, rank integer);
	CREATE TABLE lines (order_id smallint REFERENCES orders, picker_id integer);
	CREATE TABLE by_hand (id serial PRIMARY KEY);
	ALTER TABLE by_hand ALTER id TYPE bigint;
	CREATE TABLE "Other"."it's\e[2J" (id serial PRIMARY KEY, other_id integer);
	SELECT setval('"User_id_seq"', 2000000000), setval('orders_id_seq', 8192)});

sub fails
{
	my ($arguments, $pattern) = @_;
	my $run = Migration->run($node, @$arguments);
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	is($run->status, 1, "@$arguments fails");
	return like($run->output, $pattern, 'and says why');
}

# The tables and columns of a dry run's plan.
sub planned
{
	my (@arguments) = @_;
	my ($tables) = migrates($node, "@arguments", '--dry-run', '--keep-sequences', @arguments) =~ /\ATables.*\n((?:  .*\n)+)/;

	return $tables =~ s/ \([^)]*\)|^  (public\.)?//mgr;
}

like(Migration->run($node, '--help')->output, qr/^Usage:\n  pg_idgen migrate /m, '--help');
fails([qw(--status --abort)], qr/cannot be used together/);
fails([qw(--max-lag soon)], qr/invalid value "soon" for option --max-lag/);
fails([qw(--table nothing)], qr/--table\n.*detail: There is no such table/);
fails([qw(--table lines)], qr/It has no primary key that a sequence/);
fails([ '--table' => q{"; DROP TABLE orders; --} ], qr/There is no such table/);
fails([qw(--schema nothing)], qr/There is no such schema/);
fails([qw(--also rank)], qr/There is no such column.*\n.*TABLE\.COLUMN/);
fails([ '--dbname' => app_connstr($node) . ' dbname=nothing' ], qr/database "nothing" does not exist/);
fails([], qr/lacks idgen 0\.2\.0; run CREATE EXTENSION idgen.*idgen-portable\.sql/);

is(planned(qw(--table orders)), "lines: order_id, picker_id\norders: id\n" =~ s/^/"Other"."it's?[2J": other_id\n/r,
	"a table takes the references along that name no other key, and a name cannot steer the terminal");
is(planned('--table' => $_, qw(--schema Other --skip lines.picker_id)), qq{"Other"."it's?[2J": id, other_id\n"User": id\n}, "a name as $_")
  for 'User', ' public."User" ';
is(planned(qw(--schema public --skip User.id --skip orders.id --skip by_hand.id --also ORDERS.rank)), "orders: rank\n", 'one column');

is( migrates($node, '--status', qw(--status --schema public)), <<'END', 'tells how full each key is, the fullest first');
Keys:
  public."User".id: 93.1% full, at 2000000000 of 2147483647, the most for public."User".id
  public.orders.id: 25.0% full, at 8192 of 32767, the most for public.lines.order_id
  public.by_hand.id: 0.0% full, at 0 of 2147483647, the most for public.by_hand_id_seq
END
like(migrates($node, '--abort', '--abort'), qr/No migration was under way/, 'has nothing to remove');

my $output = migrates($node, 'widening needs no extension', qw(--keep-sequences --schema public));
like($output, qr/^0%: preparing public\."User"$/m, 'a file gets plain lines');
like($output, qr/^Tables widened: 3\. Keys switched to Snowflakes: 0\.$/m, 'and a summary');
is( as_app($node, q{SELECT setval('by_hand_id_seq', 2147483647), setval('"User_id_seq"', 2147483647) \g /dev/null
		INSERT INTO by_hand DEFAULT VALUES RETURNING id; INSERT INTO "User" DEFAULT VALUES RETURNING id}),
	"2147483648\n2147483648", 'the keys go past the limit of an integer');

$node->sql('CREATE EXTENSION idgen');
{
	local @ENV{qw(PGHOST PGPORT PGUSER)} = ($node->host, $node->port, 'app');
	my $example = examples('migrating', 'Migrating') =~ s/\bshop\b/postgres/gr;

	ok(IPC::Run::run([ 'script', '--quiet', '--return', '--command', "set -e; $example", '/dev/null' ], \undef, \$output),
		"the manual's example, on a terminal") or diag $output;
}
like($output, qr/\r\e\[K\[#+ +\] \d+%.*: switching /, 'that gets a progress bar');
like(migrates($node, '--status', '--status'), qr/\AKeys:\n(  .*: Snowflakes\n){4}\z/, 'all keys are switched');

done_testing();
