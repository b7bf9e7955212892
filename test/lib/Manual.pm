# Reads the manual, so that tests run and check what users read.
package Manual;

use strict;
use warnings;

use Carp;
use Exporter 'import';
use PostgreSQL::Test::Utils;

our @EXPORT = qw(section examples);
our @EXPORT_OK = qw(pages example_files code_blocks prose table_rows);

# The paths of all pages.
sub pages
{
	return 'README.md', glob 'docs/*.md';
}

# The text under a heading, up to the next of any level outside a block of code.
sub section
{
	my ($page, $heading) = @_;

	slurp_file("docs/$page.md") =~ /^#+ \Q$heading\E\n((?:^```\w.*?^```\n|^(?!#+ )[^\n]*\n)*)/ms
	  or croak "docs/$page.md has no heading '$heading'";
	return $1;
}

# Its blocks of code.
sub examples
{
	my ($page, $heading) = @_;
	my @blocks = section($page, $heading) =~ /^```\w+\n(.*?)^```/msg;

	croak "'$heading' has no example" if !@blocks;
	return wantarray ? @blocks : join '', @blocks;
}

# The same by path, where each block is a file that names itself in a comment on
# its first line.
sub example_files
{
	my ($page, $heading) = @_;

	return map {
		my ($path) = m{\A(?:#|//|--) ([\w./]+)\n} or croak "an example in '$heading' names no file";
		$path => $_;
	} examples($page, $heading);
}

# A block of code, which may be indented as part of a list.
my $BLOCK = qr/^(?<indent> *)```(?<language>[^\n]*)\n(?<code>.*?)^ *```$/ms;

# Every block of code in a file, with its language, heading and first line.
sub code_blocks
{
	my ($path) = @_;
	my $text = slurp_file($path);
	my ($heading, @blocks);

	while ($text =~ /^#+ (?<heading>[^\n]*)|$BLOCK/mg)
	{
		my %block = (heading => $heading, %+);

		$heading = $block{heading};
		next if !defined $block{code};
		$block{line} = 2 + (substr($text, 0, $-[0]) =~ tr/\n//);
		$block{code} =~ s/^$block{indent}//mg;
		push @blocks, \%block;
	}
	return @blocks;
}

# A file without its blocks of code.
sub prose
{
	my ($path) = @_;
	return slurp_file($path) =~ s/$BLOCK//gr;
}

# The rows of all tables in a text whose first column has this title. Each is a
# hash of its cells, by their titles.
sub table_rows
{
	my ($text, $first_title) = @_;
	my @rows;

	for my $table ($text =~ /^(\| \Q$first_title\E \|.*\n(?:\|.*\n)+)/mg)
	{
		my ($titles, undef, @lines) = map { [/\| *([^|]*?) *(?=\|)/g] } split /\n/, $table;

		for my $cells (@lines)
		{
			push @rows, { map { $titles->[$_] => $cells->[$_] } 0 .. $#$titles };
		}
	}
	return @rows;
}

1;
