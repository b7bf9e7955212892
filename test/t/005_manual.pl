# The manual's table of errors and its list of fault tests are complete.
use strict;
use warnings;

use ErrorTable;
use PostgreSQL::Test::Utils;
use Test::More;

my $STRING = qr/"(?:[^"\\]|\\.)*"/;
my $source = join '', map { slurp_file($_) } glob 'src/*.[ch] src/*/*.[ch]';
my @reports = $source =~ /\b(?:ereport\(\s*ERROR|ereturn\()(.*?\));\n/gs;
my @formats = map { /\berrmsg\(((?:\s*$STRING)+)/g } @reports;

cmp_ok(scalar @formats, '>', 25, 'the errors in the source are found');
for my $format (@formats)
{
	my $message = join '', map { substr $_, 1, -1 } $format =~ /$STRING/g;

	$message =~ s/\\"/"/g;
	$message =~ s/%l*[a-z]/X/g;
	ok(scalar ErrorTable::sqlstates_of($message), "errors.md lists: $message");
}

my %linked =
  map { $_ => 1 } slurp_file('docs/guarantees.md') =~ m{\.\./(test/t/\w+\.pl)}g;
is_deeply(
	[ sort keys %linked ],
	[ grep { slurp_file($_) =~ /^use Scenario;/m } glob 'test/t/*.pl' ],
	'guarantees.md links the files of fault scenarios');

done_testing();
