# What idgen_adopt() asks of the portable edition's generator.
use strict;
use warnings;

use Portable;
use Test::More;

my $node = Portable->create('main');
my $TOO_LARGE = qr/not below the next Snowflake/;

sub adopt
{
	my ($table, $is_dry_run) = @_;
	return "SELECT count(*) > 0 FROM idgen_adopt('$table', 'id', " . ($is_dry_run ? 'true' : 'false') . ');';
}

$node->sql(
	"CREATE TABLE small (id serial);
	CREATE TABLE tweets AS
		SELECT snowflake_compose(at, 1, 7, 'twitter') AS id, at FROM (SELECT now() - interval '6 years') t(at)");
is($node->sql('BEGIN READ ONLY;' . adopt('small', 1)), 't', 'a dry run in a read-only transaction');
my $refusal = $node->fails(adopt('tweets'), '55000', $TOO_LARGE, "another generator's IDs");
is($node->sql('SELECT num_nonnulls(machine_id, last_id, horizon) FROM idgen_status'), 0, 'neither starts the generator');

is( $node->sql('SELECT ' . $refusal->advises(qr/(idgen_configure\(layout => 'twitter'\))/) . ';' . adopt('tweets')
		  . 'INSERT INTO tweets DEFAULT VALUES RETURNING id > (SELECT max(id) FROM tweets)'),
	"\nt\nt",
	'the hint works, with no consent');
is($node->sql("CREATE TABLE by_hand (id bigint DEFAULT snowflake_next('twitter'));" . adopt('tweets') . adopt('by_hand')),
	"f\nf", 'a default that names the layout is adopted, however it is written');
is($node->sql('CREATE TABLE ours AS SELECT snowflake_batch(5000) AS id;' . adopt('ours')),
	't', 'a table that the generator has just filled');

$node->sql("CREATE DOMAIN key AS bigint DEFAULT snowflake_next('discord'); CREATE TABLE other (id key)");
$node->fails(adopt('other'), '55000', qr/layout differs/, 'a default that names another layout');

$node->sql('CREATE TABLE hidden AS SELECT 9e18::bigint AS id; ALTER TABLE hidden ENABLE ROW LEVEL SECURITY');
$node->fails(adopt('hidden'), '55000', $TOO_LARGE, 'a policy does not apply to the owner');
$node->sql('ALTER TABLE hidden FORCE ROW LEVEL SECURITY');
$node->fails(adopt('hidden'), '42501', qr/can hide the largest ID/, 'unless it is forced');

$node->as_superuser('CREATE ROLE writer');
$node->sql(
	'GRANT INSERT ON small TO writer; REVOKE ALL ON FUNCTION snowflake_next(), snowflake_next(snowflake_layout) FROM PUBLIC;'
	  . adopt('small'));
is($node->as_superuser('SET ROLE writer; INSERT INTO small DEFAULT VALUES; RESET ROLE; SELECT id > 2 ^ 53 FROM small'),
	't', 'whoever could insert is granted all that the default calls');

$node->sql('SELECT idgen_configure(machine_id => 5); CREATE TABLE late (id bigint)');
$node->sql('CREATE DATABASE copy TEMPLATE postgres');
like($node->messages_of(adopt('late', 1), 'copy'), qr/55000: machine ID 5 is held/, 'a database that has no IDs to give');

done_testing();
