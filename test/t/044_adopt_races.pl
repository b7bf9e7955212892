# idgen_adopt() while other sessions change what it has not locked yet.
use strict;
use warnings;

use IdgenNode;
use Refusal;
use Test::More;

my $node = IdgenNode->create('main');
my $app = $node->background_psql('postgres');
my $DRY_RUN = "SELECT message FROM idgen_adopt('parent', 'id', true) WHERE kind = 'statement'";

sub create_tables
{
	$node->sql(
		'DROP TABLE IF EXISTS parent, child, grandchild;
		CREATE TABLE parent (id int PRIMARY KEY);
		CREATE TABLE child (id int PRIMARY KEY REFERENCES parent);
		CREATE TABLE grandchild (id int REFERENCES child CHECK (id > 0))');
	$node->sql(
		"CREATE TRIGGER $_ BEFORE UPDATE ON child FOR EACH ROW WHEN (NEW.id > 0)
		EXECUTE FUNCTION suppress_redundant_updates_trigger()") for qw(one two);
	return;
}

create_tables();
$app->query_safe('SELECT pg_advisory_lock(1)');
my $finish = $node->blocked_sql("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_advisory_xact_lock(1); $DRY_RUN");
$app->query_safe('DROP TRIGGER one ON child; SELECT pg_advisory_unlock(1)');
Refusal->check($finish->(), '40001', qr/was dropped/, 'a trigger that only an older snapshot has');

# A plan is made before the locks are had, and made again if it no longer holds.
for my $change (
	[ 'CREATE TRIGGER three BEFORE UPDATE OF id ON child FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()' => 'CREATE TRIGGER three' ],
	[ "COMMENT ON INDEX child_pkey IS 'late'" => 'IS .late' ],
	[ 'ALTER TABLE child DISABLE TRIGGER one' => 'DISABLE TRIGGER one' ],
	[ 'DROP TABLE grandchild' => '\A(?!.*grandchild).*TYPE bigint' ])
{
	create_tables();
	$app->query_safe('BEGIN; SELECT FROM parent');
	$finish = $node->blocked_sql($DRY_RUN =~ s/, true//r, "wait_event = 'PgSleep'");
	$app->query_safe("$change->[0]; COMMIT");
	like($finish->(), qr/$change->[1]/s, "$change->[0], during the wait");
}

# The plan waits for the tables that the change has locked.
sub messages_during
{
	my ($change) = @_;
	return $node->after_commit_of($change, $DRY_RUN);
}

create_tables();
like(messages_during('DROP TRIGGER one ON child; DROP TRIGGER two ON child'),
	qr/\A(?!.*TRIGGER).*TYPE bigint/s, 'triggers that are dropped during the plan are left out');
like(messages_during('DROP TABLE grandchild'), qr/\A(?!.*grandchild).*TYPE bigint/s, 'and so is a table');

$node->sql('CREATE DOMAIN wide AS bigint; CREATE TABLE grandchild (id wide REFERENCES child)');
like(messages_during('ALTER TABLE grandchild DROP id'), qr/\A(?!.*grandchild).*TYPE bigint/s, 'a column');

$node->sql('CREATE VIEW doomed AS TABLE child');
like(messages_during('DROP VIEW doomed'), qr/\A(?!.*doomed).*TYPE bigint/s, 'and a view');

$node->sql('CREATE TABLE waiting (id bigint)');
$app->query_safe('BEGIN; SELECT FROM waiting');
$finish = $node->blocked_sql("SELECT idgen_adopt('waiting', 'id')", "wait_event = 'PgSleep'");
$node->sql('DROP EXTENSION idgen; CREATE EXTENSION idgen');
$app->query_safe('COMMIT');
$finish->();
is( $node->sql(
		"SELECT FROM idgen_adopt('waiting', 'id') \\g /dev/null
		SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 'waiting'::regclass"),
	'snowflake_next()', 'an extension that is made anew during the wait leaves no wrong default');

$app->quit;
done_testing();
