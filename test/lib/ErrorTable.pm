# The table of errors in the manual.
package ErrorTable;

use strict;
use warnings;

use PostgreSQL::Test::Utils;

# Each has its SQLSTATEs, its message with "…" for values, and a pattern for it.
sub rows
{
	my @rows;

	for (split /\n/, slurp_file('docs/reference.md'))
	{
		my ($states, $message) = /^\| ([0-9A-Z]{5}\b[^|]*) \| ([^|]*) \|/ or next;
		my $pattern = join '.+', map { quotemeta } split /…/, $message, -1;

		# A value in quotes may be empty.
		$pattern =~ s/\\"\.\+\\"/".*"/g;

		push @rows,
		  {
			sqlstates => [ $states =~ /\b([0-9A-Z]{5})\b/g ],
			message => $message,
			pattern => qr/^$pattern$/
		  };
	}
	return @rows;
}

sub sqlstates_of
{
	my ($message) = @_;
	return map { @{ $_->{sqlstates} } } grep { $message =~ $_->{pattern} } rows();
}

1;
