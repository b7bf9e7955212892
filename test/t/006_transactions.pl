# The lease row is written in the transaction of whoever draws first.
use strict;
use warnings;

use IdgenNode;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = IdgenNode->create('main', allows_streaming => 'logical',
	conf => 'max_prepared_transactions = 2');
my $draw = "SELECT snowflake_next() \\gset\n";
my $rows = "SELECT count(*) FROM idgen_leases;\n";

# Each leaves no row; the same session's next ID must then write one.
my %first_draws = (
	'a rollback' => "BEGIN; $draw ROLLBACK;",
	'a read-only transaction' => "BEGIN READ ONLY; $draw COMMIT;",
	'a prepared transaction' =>
	  "BEGIN; $draw PREPARE TRANSACTION 'p'; ROLLBACK PREPARED 'p';",
	'a savepoint' => "BEGIN; SAVEPOINT s; $draw ROLLBACK TO s;");
for my $name (sort keys %first_draws)
{
	is( $node->sql(
			"TRUNCATE idgen_leases; $first_draws{$name} $rows $draw $draw $rows"),
		"0\n1",
		"the row is written after $name");
}

is( $node->sql(
		"DROP EXTENSION idgen; BEGIN; CREATE EXTENSION idgen; $draw COMMIT; $rows"
	),
	1,
	'IDs flow before CREATE EXTENSION commits');

# First draws neither wait for each other nor fail to serialize.
$node->sql(
	"TRUNCATE idgen_leases; BEGIN; $draw PREPARE TRANSACTION 'pending'");
my @sessions = map { $node->background_psql('postgres') } 1 .. 2;
$_->query_safe("BEGIN ISOLATION LEVEL SERIALIZABLE; $draw") for @sessions;
$_->query_safe('COMMIT') for @sessions;
$_->quit for @sessions;
is( $node->sql(
		"COMMIT PREPARED 'pending'; $draw
		 SELECT count(*), count(DISTINCT (machine_id, holder)) FROM idgen_leases"),
	'3|1',
	'their duplicate rows are harmless');

my $locker = $node->background_psql('postgres');
$node->sql('TRUNCATE idgen_leases');
$locker->query_safe('BEGIN; LOCK idgen_leases IN SHARE MODE');
is($node->sql("$draw $rows"), 0, 'an ID does not wait to write its row');
$locker->quit;

like(
	$node->messages_of(
		"BEGIN; CREATE INDEX ON idgen_leases (holder); $draw ROLLBACK"),
	qr/WARNING: .*indexes on idgen_leases/,
	'an index on the table gets a warning');

is( $node->sql(
		"TRUNCATE idgen_leases;
		 CREATE TABLE orders (id bigint DEFAULT snowflake_next());
		 SELECT pg_create_logical_replication_slot('s', 'test_decoding') \\gset
		 INSERT INTO orders DEFAULT VALUES; $rows
		 SELECT split_part(data, ':', 1)
		 FROM pg_logical_slot_get_changes('s', NULL, NULL) WHERE data ~ '^table'"
	),
	"1\ntable public.orders",
	'the row stays out of logical replication');

done_testing();
