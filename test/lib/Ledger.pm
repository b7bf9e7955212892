# Every ID that reached a client in one scenario, from all of its servers.
package Ledger;

use strict;
use warnings;

use Test::More;

sub new
{
	my ($class) = @_;
	return bless { ids => [] }, $class;
}

sub add
{
	my ($self, @ids) = @_;
	push @{ $self->{ids} }, @ids;
	return;
}

sub check
{
	my ($self) = @_;
	my @ids = sort @{ $self->{ids} };
	my @repeats = grep { $ids[$_] eq $ids[ $_ - 1 ] } 1 .. $#ids;

	ok(@ids > 1 && !@repeats, 'no ID is issued twice')
	  or diag sprintf '%d repeats in %d IDs, such as %s', scalar @repeats,
	  scalar @ids, @repeats ? $ids[ $repeats[0] ] : 'none';
	note scalar(@ids) . ' IDs';
	return;
}

1;
