# The manual's Drizzle project, built by migrations and by pushing.
use strict;
use warnings;

use Application;
use PostgreSQL::Test::Utils;
use Test::More;

my $MIGRATION = 'drizzle/0000_idgen.sql';
my $app = Application->new('drizzle');
my $KIT = $app->path('node_modules/.bin/drizzle-kit');

# Drizzle has no command for this, and its users drop the schemas.
sub reset_database
{
	$app->sql('DROP SCHEMA IF EXISTS public, drizzle CASCADE; CREATE SCHEMA public');
	return is($app->sql("SELECT count(*) FROM pg_namespace WHERE nspname ~ 'idgen'"),
		0, "idgen's own schema goes with public");
}

$app->copy_from_manual('Drizzle', 'schema.js', 'drizzle.config.js');
$app->run($KIT, qw(generate --custom --name=idgen));
ok(-f $app->path($MIGRATION), 'it makes the file that the manual fills in');
$app->copy_from_manual('Drizzle', $MIGRATION);
$app->run($KIT, 'generate');
$app->run($KIT, 'migrate');
$app->check_keys('shop', qw(node keys.js));

like($app->run($KIT, 'generate'), qr/No schema changes/, 'there is nothing to migrate');
like($app->run($KIT, 'push'), qr/No changes detected/, 'there is nothing to push');

my (undef, $output) = $app->attempt($KIT, qw(push --config=unfiltered.config.js));
like($output, qr/cannot drop view idgen_\w+ because extension idgen requires it/, 'a push needs the filter');

reset_database();
$app->run($KIT, 'migrate');
$app->check_keys('shop', qw(node keys.js));

reset_database();
$app->sql(slurp_file($app->path($MIGRATION)));
$app->run($KIT, 'push');
$app->check_keys('shop', qw(node keys.js));

$app->name_layout('schema.js');
like($app->run($KIT, 'push'), qr/No changes detected/, 'a default can name the layout');

done_testing();
