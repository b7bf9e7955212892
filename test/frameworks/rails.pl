# The manual's Rails project, with its schema as schema.rb and as structure.sql.
use strict;
use warnings;

use Application;
use PostgreSQL::Test::Utils;
use Test::More;

my $INITIALIZER = 'config/initializers/idgen.rb';
my $app = Application->new('rails');

sub rake
{
	my ($environment, @tasks) = @_;
	return $app->run('env', "RAILS_ENV=$environment", 'rake', @tasks);
}

# Removes the file, so that it cannot pass for the next dump. Newer releases of
# pg_dump put a random key into each.
sub take_dump
{
	my ($file) = @_;
	my $dump = slurp_file($app->path($file)) =~ s/^\\(un)?restrict .*\n//mgr;

	unlink $app->path($file) or die "unlink $file: $!";
	return $dump;
}

$app->copy_from_manual('Rails');
is(rake('development', 'db:migrate') =~ s/^(==|--|   ->).*\n|^\n//mgr, '', 'the migration warns of nothing');
$app->check_keys('shop', qw(ruby keys.rb));

for ([ ruby => 'db/schema.rb' ], [ sql => 'db/structure.sql' ])
{
	my ($format, $file) = @$_;
	local $ENV{SCHEMA_FORMAT} = $format;

	rake('development', qw(db:schema:dump db:test:prepare));
	my $dump = take_dump($file);
	$app->check_keys('shop_test', qw(env RAILS_ENV=test ruby keys.rb));

	rake('test', qw(db:schema:dump db:truncate_all));
	is(take_dump($file), $dump, "$file is the same from the test database");
	is($app->keys_in('shop_test'), '', 'truncate_tables empties the tables');
	$app->check_keys('shop_test', qw(env RAILS_ENV=test ruby keys.rb));

	rake('test', 'db:drop');
	is($app->databases, 'shop', 'the test database is gone');
}

rake('development', qw(db:create db:schema:dump db:schema:load));
is($app->keys_in('shop'), '', 'schema.rb loads over a database that has the extension');

unlink $app->path($INITIALIZER) or die "unlink $INITIALIZER: $!";
rake('development', 'db:schema:dump');
is_deeply([ take_dump('db/schema.rb') =~ /^# Could not dump table "(\w+)"/mg ],
	[qw(orders parcels)], 'without the initializer, tables with unknown types are left out');

rake('development', 'db:rollback');
is($app->sql("SELECT count(*) FROM pg_namespace WHERE nspname ~ 'idgen'"), 0, 'a rollback drops the extension');

# Now schema.rb may create idgen's own schema, and does so before the extension.
$app->sql('CREATE EXTENSION idgen; CREATE TABLE customers (id bigint PRIMARY KEY DEFAULT snowflake_next())');
rake('development', qw(db:schema:dump db:test:prepare));
is($app->sql('INSERT INTO customers DEFAULT VALUES RETURNING id > 2 ^ 53', 'shop_test'),
	't', 'a bigint key needs no initializer');

done_testing();
