# A server starts on the state file of each format, and respects what it says.
# test/unit/stored_test.c checks every field.
use strict;
use warnings;

use Files;
use IdgenNode;
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

# What the server that wrote each file was using, and the last that it issued.
my %WRITERS = (
	1 => {
		layout => 'default machine=4 sequence=18',
		machine_id => 9,
		horizon => 1798380490.791,
		hlc => 117858663714783232,
		lamport => 1000000025
	},
	2 => {
		layout => 'default machine=4 sequence=18',
		machine_id => 9,
		previous_machine_id => 5,
		horizon => 1798703969.970,
		hlc => 117879863321427968,
		lamport => 1000000025
	});

# The format's number follows the eight bytes that mark a state file.
sub format_of
{
	my ($node) = @_;
	return unpack 'x8 N', slurp_file($node->state_file);
}

my $fresh = IdgenNode->create('fresh');
$fresh->next_id;
$fresh->stop;
my $newest = format_of($fresh);

is_deeply([ sort { $a <=> $b } keys %WRITERS ], [ 1 .. $newest ], 'there is a file for each format up to the newest');

for my $format (sort { $a <=> $b } keys %WRITERS)
{
	automatic_scenario "format $format" => sub {
		my $writer = $WRITERS{$format};
		my $node = server('main', fake_clock => 1, conf => "idgen.machine_id = $writer->{machine_id}");

		mkdir $node->data_dir . '/idgen' or die "mkdir: $!";
		replace_file($node->state_file, slurp_file("test/upgrade/state/format-$format.bin"));
		$node->restart;
		$node->clock->set($writer->{horizon} - 3600);

		$node->refuses('55000', qr/layout differs/, 'its layout counts');
		$node->configure(layout => $writer->{layout});
		$node->refuses('55000', qr/held by another server/, 'its holder counts')->call('idgen_take_over');
		cmp_ok($node->time_of($node->draw), '>=', $writer->{horizon}, 'IDs begin at its horizon, ahead of the clock');
		is($node->status('previous_machine_id'), $writer->{previous_machine_id} // '', 'any change of machine ID shows');
		is($node->sql("SELECT hlc_next() > $writer->{hlc}, lamport_next() > $writer->{lamport}"),
			't|t', 'the logical clocks go on');
		is(format_of($node), $newest, 'the file now has the newest format');
	};
}

done_testing();
