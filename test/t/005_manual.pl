# The manual's list of fault tests, table of pages and tree of the source are
# complete, and its links lead somewhere.
use strict;
use warnings;

use File::Basename 'dirname';
use Manual qw(examples pages code_blocks prose);
use PostgreSQL::Test::Utils;
use Test::More;

my %linked =
  map { $_ => 1 } slurp_file('docs/internals.md') =~ m{\.\./(test/t/\w+\.pl)}g;
is_deeply(
	[ sort keys %linked ],
	[ grep { slurp_file($_) =~ /^use Scenario;/m } glob 'test/t/*.pl' ],
	'internals.md links the files of fault scenarios');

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
	my @unknown = grep { $_->{language} !~ /^(sql|sh|ini|yaml|text|js|python|java|ruby|prisma)$/ } code_blocks($page);
	is(join(' ', map { "line $_->{line}" } @unknown), '', "$page: each block of code names a known language");
}

my ($contents) = slurp_file('README.md') =~ /^## Documentation\n(.*)/ms;
is(join(' ', grep { index($contents, "($_)") < 0 } glob 'docs/*.md'), '', "the README's table has every page");

my ($tree) = examples('internals', 'Where things live');
my ($under_src) = $tree =~ m{^src/.*\n((?: .*\n|\n)*)}m;
is_deeply(
	[ sort map { s{/$}{}r } ($under_src // '') =~ /^  (\S+)/mg ],
	[ sort map { s{^src/}{}r } grep { -d || /\.[ch]$/ } glob 'src/*' ],
	'the tree has all that is in src/');

done_testing();
