# The manual's Prisma project. prisma/wasm.config.js says how it migrates without
# the native engine.
use strict;
use warnings;

use Application;
use Test::More;

my $app = Application->new('prisma');

# Prisma must neither report its use nor download an engine that it finds missing.
local $ENV{CHECKPOINT_DISABLE} = 1;
local @ENV{qw(PRISMA_SCHEMA_ENGINE_BINARY PRISMA_QUERY_ENGINE_LIBRARY)} = ('/bin/false') x 2;

sub prisma
{
	my @arguments = @_;
	return $app->run($app->path('node_modules/.bin/prisma'), @arguments, '--config=wasm.config.js');
}

$app->copy_from_manual('Prisma');

# In place of "migrate dev", which this engine cannot finish.
mkdir $app->path('prisma/migrations/1_customers') or die "mkdir: $!";
prisma(qw(migrate diff --from-empty --to-schema-datamodel=prisma --script),
	'--output=prisma/migrations/1_customers/migration.sql');
prisma(qw(migrate deploy));
prisma('generate');
$app->check_keys('shop', qw(node keys.js));

like(prisma(qw(migrate diff --from-migrations=prisma/migrations --to-schema-datamodel=prisma)),
	qr/No difference detected/, 'in a shadow database, the migrations match the models');
is($app->databases, 'shop', 'the shadow database is gone');
like(prisma(qw(db push --skip-generate)), qr/already in sync/, 'there is nothing to push');

prisma(qw(migrate reset --force --skip-generate));
is($app->keys_in('shop'), '', 'a reset empties the tables');
$app->check_keys('shop', qw(node keys.js));

$app->name_layout('prisma/shop.prisma');
like(prisma(qw(db push --skip-generate)), qr/already in sync/, 'a default can name the layout');

done_testing();
