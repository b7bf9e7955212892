# Stops the given processes, one at a time and for a moment, wherever they are.
# It ends when it gets any input, or loses its parent.
use strict;
use warnings;

use IO::Select;
use Time::HiRes qw(sleep);

my $parent = IO::Select->new(\*STDIN);

until ($parent->can_read(rand 0.001))
{
	my $pid = $ARGV[ rand @ARGV ];

	kill 'STOP', $pid or die "cannot stop $pid: $!";
	sleep rand 0.005;
	kill 'CONT', $pid;
}
