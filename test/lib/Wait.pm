# Waiting for a condition.
package Wait;

use strict;
use warnings;

use Carp;
use Exporter 'import';
use PostgreSQL::Test::Utils ();
use Time::HiRes qw(sleep time);

our @EXPORT = qw(wait_until);

sub wait_until
{
	my ($what, $condition) = @_;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	until ($condition->())
	{
		croak "timed out waiting until $what" if time > $deadline;
		sleep 0.01;
	}
	return;
}

1;
