# The examples in the manual, so that tests run what users read.
package Manual;

use strict;
use warnings;

use Carp;
use Exporter 'import';
use PostgreSQL::Test::Utils;

our @EXPORT = qw(section examples);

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

1;
