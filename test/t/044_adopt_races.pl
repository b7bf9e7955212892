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

for my $change ('DROP TRIGGER one ON child', 'DROP TABLE grandchild', 'CREATE TABLE newcomer (id int REFERENCES parent)')
{
	create_tables();
	my $before = $node->sql($DRY_RUN);

	$app->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
	$node->sql($change);
	my $planned = $app->query_safe($DRY_RUN);
	$app->query_safe('COMMIT');
	isnt($planned, $before, "$change: a dry run looks past an older snapshot");
	is($planned, $node->sql($DRY_RUN), "$change: and plans as a new session does");
}
$node->sql('DROP TABLE newcomer');

# The plan waits for the tables that the change has locked.
sub messages_during
{
	my ($change) = @_;
	return $node->after_commit_of($change, $DRY_RUN);
}

# It waits to spell out one trigger, and then misses the other.
create_tables();
Refusal->check(messages_during('DROP TRIGGER one ON child; DROP TRIGGER two ON child'),
	'40001', qr/was dropped/, 'triggers that are dropped during the plan');
like($node->sql($DRY_RUN), qr/\A(?!.*TRIGGER).*TYPE bigint/s, 'the next try works');

Refusal->check(messages_during('DROP TABLE grandchild'), '40001', qr/was dropped/, 'a table with a check');

$node->sql('CREATE DOMAIN wide AS bigint; CREATE TABLE grandchild (id wide REFERENCES child)');
like(messages_during('DROP TABLE grandchild'),
	qr/\A(?!.*grandchild).*TYPE bigint/s, 'a table that is read only for its bounds is left out');

$node->sql('CREATE TABLE grandchild (id wide REFERENCES child)');
like(messages_during('ALTER TABLE grandchild DROP id'), qr/\A(?!.*grandchild).*TYPE bigint/s, 'and so is such a column');

$node->sql('CREATE VIEW doomed AS TABLE child');
like(messages_during('DROP VIEW doomed'),
	qr/ERROR:  XX000: .*HINT: .*Try again/s, "PostgreSQL's own error for a view gets our hint");

# pg_get_constraintdef() keeps to the transaction's snapshot.
$node->sql(
	'CREATE TABLE whole (id int, part int, PRIMARY KEY (id, part)) PARTITION BY LIST (part);
	CREATE TABLE piece PARTITION OF whole FOR VALUES IN (1)');
$app->query_safe('SELECT pg_advisory_lock(1)');
my $finish = $node->blocked_sql(
	"BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_advisory_xact_lock(1);
	SELECT idgen_adopt('whole', 'id', true)");
$app->query_safe(
	'CREATE TABLE late (id int, part int, FOREIGN KEY (id, part) REFERENCES piece)');
$app->query_safe('SELECT pg_advisory_unlock(1)');
Refusal->check($finish->(), '40001', qr/or created/, 'a foreign key that is newer than the snapshot');

# The OID of a function that is gone would make a valid, constant default.
$node->sql('CREATE TABLE waiting (id bigint)');
$app->query_safe('BEGIN; SELECT FROM waiting');
$finish = $node->blocked_sql("SELECT idgen_adopt('waiting', 'id')");
$node->sql('DROP EXTENSION idgen; CREATE EXTENSION idgen');
$app->query_safe('COMMIT');
Refusal->check($finish->(), '40001', qr/was dropped/, 'an extension that is made anew during the wait');
is( $node->sql(
		"SELECT count(*) > 0 FROM idgen_adopt('waiting', 'id');
		SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 'waiting'::regclass"),
	"t\nsnowflake_next()", 'the next try sets the right default');

$app->quit;
done_testing();
