# The extension's regression files, with their expected output, on the portable edition.
use strict;
use warnings;

use Files;
use Portable;
use PostgreSQL::Test::Utils;
use Test::More;

# The others test what needs C.
my @shared = grep { slurp_file("sql/$_.sql") =~ /^-- Both editions run this file\.$/m } split ' ', $ENV{REGRESS};

my $node = Portable->create('regress');
my $folder = $node->basedir . '/regress';

mkdir $_ for $folder, "$folder/sql", "$folder/expected";
for my $file (map { ("sql/$_.sql", "expected/$_.out") } @shared)
{
	replace_file("$folder/$file", slurp_file($file) =~ s/^CREATE EXTENSION IF NOT EXISTS idgen;\n//mr);
}

# From PostgreSQL 16, pg_regress looks for the expected files in its working folder first.
my ($output, $errors) = run_command(
	[
		'env', "--chdir=$folder",
		$ENV{PG_REGRESS}, '--bindir=', '--use-existing', '--user=app', '--dbname=postgres',
		'--host=' . $node->host, '--port=' . $node->port, "--inputdir=$folder", "--outputdir=$folder", @shared
	]);

like($output, qr/All ${\ scalar @shared} tests passed/, 'the shared files give the same output')
  or diag $output, $errors, -e "$folder/regression.diffs" ? slurp_file("$folder/regression.diffs") : '';
is($node->sql("SELECT count(*) FROM pg_available_extensions WHERE name = 'idgen'"), 0, 'with no extension at hand');

done_testing();
