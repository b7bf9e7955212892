# The changelog's steps for a server of 0.1.0 with a layout, a key file and backfills.
use strict;
use warnings;

use Files;
use IdgenNode;
use Installation;
use Manual;
use PostgreSQL::Test::Utils;
use Releases;
use Test::More;

if (my $reason = why_unbuildable('0.1.0'))
{
	plan skip_all => $reason;
}

my $MASK = 'SELECT snowflake_mask(7)';
my $BACKFILL = "SELECT idgen_backfill('many', 'id', 'at')";
my $DEFAULTS = 'SELECT DISTINCT pg_get_expr(adbin, adrelid) FROM pg_attrdef';
my ($grant) = slurp_file('CHANGELOG.md') =~ /`(GRANT SET ON PARAMETER .*? TO) role`/;

install_package('0.1.0');
my $node = IdgenNode->create('main', conf => "idgen.layout = 'epoch=2015-01-01'\nidgen.key_file = 'keys'");

replace_file($node->data_dir . '/keys', 'a1' x 32);
chmod oct 600, $node->data_dir . '/keys' or die "chmod: $!";
$node->sql(
	"CREATE ROLE app; CREATE ROLE visitor;
	 CREATE TABLE orders (id serial PRIMARY KEY); SELECT idgen_adopt('orders', 'id');
	 CREATE TABLE events (id snowflake DEFAULT snowflake_next()) PARTITION BY RANGE (id);
	 CREATE TABLE all_events PARTITION OF events DEFAULT;
	 CREATE TABLE later (id serial);
	 CREATE TABLE few AS SELECT NULL::bigint AS id, date '2020-01-01' AS at FROM generate_series(1, 100);
	 CREATE TABLE many AS SELECT NULL::bigint AS id, date '2021-01-01' AS at FROM generate_series(1, 5000);
	 SELECT idgen_backfill('few', 'id', 'at'), idgen_backfill('many', 'id', 'at');
	 $grant app");
my $mask = $node->sql("SET ROLE visitor; $MASK");

sub only_app_masks
{
	my ($name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	is($node->sql("SET ROLE app; $MASK"), $mask, "$name: a grant under 0.1.0 keeps links working");
	return $node->fails("SET ROLE visitor; $MASK", '42501', qr/to use idgen.key_file/, "$name: another role");
}

$node->stop;
restore_installation();
$node->start;
only_app_masks('before the update');
$node->fails($BACKFILL, '55006', qr/has not been updated/, 'a backfill before the update');

# Anyone who can create objects in the schema could have made this.
$node->fails("SELECT idgen_adopt('later', 'id')", '55006', qr/has not been updated/, 'adoption before the update');
is($node->status('state'), 'ready', 'the status');
$node->sql('ALTER EXTENSION idgen UPDATE');
only_app_masks('after the update');

is($node->sql($BACKFILL), 0, 'a backfill puts old IDs on record');
is($node->sql("SELECT count(*) FROM $_ JOIN (SELECT snowflake_at(at) AS id FROM $_) new USING (id)"), 0,
	"new IDs differ from the $_ that 0.1.0 gave one tick")
  for qw(few many);

is($node->sql("$DEFAULTS WHERE adrelid <> 'later'::regclass"), 'snowflake_next()', 'the update leaves the defaults alone');
$node->sql("SELECT idgen_adopt('later', 'id')");
$node->sql(scalar examples('migrating', 'Bringing defaults up to date'));
like($node->sql($DEFAULTS), qr/^snowflake_next\('epoch=2015-01-01 .*\)\z/, "the manual's step names the layout in all");
is($node->sql("INSERT INTO $_ DEFAULT VALUES RETURNING id::bigint > 2^60"), 't', "$_ takes rows") for qw(orders events later);

done_testing();
