# docs/reference.md lists each error of idgen's that the regression tests meet,
# with its SQLSTATE. Refusal.pm does the same for the errors that TAP tests meet.
# An error that no test provokes is not checked, and nor is one that a regression
# test catches in PL/pgSQL.
#
# expected/*.out shows few SQLSTATEs, and not who raised an error. So this runs
# the regression tests once more, and reads both from the server's log.
use strict;
use warnings;

use ErrorTable;
use File::Basename;
use JSON::PP;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('main');

$node->init(extra => [qw(--encoding=UTF8 --locale=C --username=postgres)]);
$node->append_conf(
	'postgresql.conf', "
	logging_collector = on
	log_destination = jsonlog
	log_filename = 'errors.log'
	log_rotation_age = 0
	log_rotation_size = 0
	log_error_verbosity = verbose
	log_statement = none
	log_min_error_statement = panic");
$node->start;
command_ok(
	[
		$ENV{PG_REGRESS}, '--bindir=', '--user=postgres', '--dbname=contrib_regression',
		'--host=' . $node->host, '--port=' . $node->port, '--outputdir=' . $node->basedir,
		split ' ', $ENV{REGRESS}
	],
	'the regression tests pass');
$node->stop;

# The server logs the name of the file that raised each error, and of a PL/pgSQL function in its context.
my %is_ours = map { basename($_) => 1 } glob 'src/*.[ch] src/*/*.[ch]';
my $RAISED = qr{\APL/pgSQL function (?:\w+\.)?idgen_.* at RAISE};
my @errors = grep { $is_ours{ $_->{file_name} } || ($_->{context} // '') =~ $RAISED }
  grep { ($_->{error_severity} // '') eq 'ERROR' }
  map { JSON::PP->new->decode($_) } split /\n/, slurp_file($node->data_dir . '/log/errors.json');
my %seen;

cmp_ok(scalar @errors, '>', 100, "idgen's errors are found in the log");
for my $error (@errors)
{
	my ($sqlstate, $message) = @{$error}{qw(state_code message)};

	next if $seen{"$sqlstate $message"}++;
	ok(scalar grep({ $_ eq $sqlstate } ErrorTable::sqlstates_of($message)), "reference.md lists $sqlstate: $message");
}

done_testing();
