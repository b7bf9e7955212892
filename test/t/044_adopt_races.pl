# idgen_adopt() while other sessions drop what it has not locked yet.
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

	$app->query_safe("BEGIN; $change");
	my $finish = $node->blocked_sql($DRY_RUN);
	$app->query_safe('COMMIT');
	return $finish->();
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

$node->sql('CREATE VIEW doomed AS TABLE child');
like(messages_during('DROP VIEW doomed'),
	qr/ERROR:  XX000: .*HINT: .*Try again/s, "PostgreSQL's own error for a view gets our hint");

$app->quit;
done_testing();
