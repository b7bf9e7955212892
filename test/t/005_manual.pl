# The manual's table of errors and its list of fault tests are complete.
use strict;
use warnings;

use ErrorTable;
use PostgreSQL::Test::Utils;
use Test::More;

my $STRING = qr/"(?:[^"\\]|\\.)*"/;
my $source = join '', map { slurp_file($_) } glob 'src/*.[ch] src/*/*.[ch]';
my @reports = $source =~ /\b(?:ereport\(\s*ERROR|ereturn\()(.*?\));\n/gs;

# The server's names of SQLSTATEs, and ours for them.
my ($sharedir) = run_command([qw(pg_config --sharedir)]);
my %sqlstate_of =
  reverse slurp_file("$sharedir/errcodes.txt") =~ /^(\w{5}) +\w +(\w+)/mg;
$sqlstate_of{$1} = $sqlstate_of{$2} while $source =~ /define (ERRCODE\w+)\s+(\w+)/g;

cmp_ok(scalar @reports, '>', 25, 'the errors in the source are found');
for my $report (@reports)
{
	my @raised = map { $sqlstate_of{$_} } $report =~ /\b(ERRCODE_\w+)/g;

	for my $format ($report =~ /\berrmsg\(((?:\s*$STRING)+)/g)
	{
		my $message = join '', map { substr $_, 1, -1 } $format =~ /$STRING/g;

		$message =~ s/\\"/"/g;
		$message =~ s/%l*[a-z]/X/g;
		my %listed = map { $_ => 1 } ErrorTable::sqlstates_of($message);
		ok(scalar(@raised ? grep { $listed{$_} } @raised : %listed),
			"errors.md lists: $message");
	}
}

my %linked =
  map { $_ => 1 } slurp_file('docs/guarantees.md') =~ m{\.\./(test/t/\w+\.pl)}g;
is_deeply(
	[ sort keys %linked ],
	[ grep { slurp_file($_) =~ /^use Scenario;/m } glob 'test/t/*.pl' ],
	'guarantees.md links the files of fault scenarios');

done_testing();
