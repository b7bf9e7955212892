# The manual's table of errors, list of fault tests, table of pages and diagram
# are complete, and its links lead somewhere.
use strict;
use warnings;

use ErrorTable;
use File::Basename 'dirname';
use Manual qw(examples pages code_blocks prose);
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

# As GitHub makes them from the headings.
sub anchors_of
{
	my ($page) = @_;
	my %seen;

	return map { $seen{$_}++ ? "$_-" . ($seen{$_} - 1) : $_ }
	  map { lc =~ s/[^\w -]//gr =~ tr/ /-/r } prose($page) =~ /^#+ (.*)/mg;
}

sub leads_somewhere
{
	my ($page, $link) = @_;
	my ($file, $anchor) = split /#/, $link;
	my $path = $file eq '' ? $page : dirname($page) . "/$file";

	return -e $path && (!defined $anchor || grep { $_ eq $anchor } anchors_of($path));
}

for my $page (pages())
{
	my $text = prose($page) =~ s/`[^`]*`/code/gr;
	my %targets = $text =~ /^\[(.*?)\]: (.*)/mg;
	my @links = grep { !/^\w+:/ } $text =~ /\]\((.*?)\)/g, values %targets;

	is(join(' ', grep { !leads_somewhere($page, $_) } @links), '', "$page: links lead somewhere");
	is(join(' ', grep { !$targets{$_} } $text =~ /\[([^][]+)\](?![(:])/g), '', "$page: link labels are defined");

	# Or SQL could escape the test that runs it.
	my @unknown = grep { $_->{language} !~ /^(sql|sh|ini|yaml|text|js|python|java)$/ } code_blocks($page);
	is(join(' ', map { "line $_->{line}" } @unknown), '', "$page: each block of code names a known language");
}

my ($contents) = slurp_file('README.md') =~ /^## Documentation\n(.*)/ms;
is(join(' ', grep { index($contents, "($_)") < 0 } glob 'docs/*.md'), '', "the README's table has every page");

my ($diagram) = examples('architecture', 'Where things live');
is_deeply(
	[ sort map { s{/$}{}r } $diagram =~ m{\| (\w+/|\w+\.[ch])  }g ],
	[ sort map { s{^src/}{}r } grep { -d || /\.[ch]$/ } glob 'src/*' ],
	'the diagram has all that is in src/');

my $comments = join '', $source, map { slurp_file($_) } glob 'monitoring/* test/*/*.{c,h,pl,pm,py}';
is(join(' ', grep { !-e } $comments =~ m{\b(docs/[\w-]+\.md)}g), '', 'the pages that the code names exist');

done_testing();
