# Waiting for a condition.
package Wait;

use strict;
use warnings;

use Carp;
use Exporter 'import';
use List::Util 'min';
use PostgreSQL::Test::Utils ();
use Time::HiRes qw(sleep time);

our @EXPORT = qw(wait_until);

sub wait_until
{
	my ($what, $condition) = @_;
	my $start = time;

	until ($condition->())
	{
		my $waited = time - $start;

		croak "timed out waiting until $what" if $waited > $PostgreSQL::Test::Utils::timeout_default;

		# Most conditions start a psql, which would take a processor from the others.
		sleep min(0.01 + $waited / 4, 0.2);
	}
	return;
}

1;
