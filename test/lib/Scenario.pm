# A fault scenario runs twice on new servers, with automatic and with pinned
# machine IDs. It then fails if any ID has reached a client twice.
#
# IDGEN_SCENARIO=REGEX runs only the scenarios whose names match. Each name ends
# in ", automatic" or ", pinned".
#
# The library under test is the one that ships. Faults come from libraries that
# are preloaded into the server: libfaketime steps the clock, faulty_disk.c
# makes writes fail or stall, and fake_network.c supplies network interfaces.
#
# When you write a scenario:
#
# - Draw IDs through the node or a load(), so that they enter the ledger.
# - Make a repeat possible. Set the clock to the time of an earlier burst, or
#   use draw_side_by_side().
# - Take the remedy from the Refusal, which reads it from the error's hint and
#   checks the SQLSTATE against the manual.
# - Wait for a condition, never for a time.
# - Keep unrelated automatic servers from drawing at once, because they can pick
#   the same machine ID.
package Scenario;

use strict;
use warnings;

use Exporter 'import';
use IdgenNode;
use Ledger;
use Load;
use Portable;
use Test::More;

our @EXPORT = qw(scenario automatic_scenario pinned server small_server portable_server
  load give_own_machine_id load_side_by_side draw_side_by_side);

my $run_count = 0;
my $current;

sub pinned
{
	return $current->{pinned};
}

# Takes the options of IdgenNode->create(). Every pinned server starts on 1.
sub server
{
	my ($name, %options) = @_;
	my $pin = pinned() ? "idgen.machine_id = 1\n" : '';

	return IdgenNode->create(
		$name, %options,
		conf => $pin . ($options{conf} // ''),
		scenario => $current);
}

# With three automatic machine IDs, so that a blind pick often collides.
sub small_server
{
	my ($name, %options) = @_;
	return server($name, %options,
		conf => "idgen.layout = 'default machine=2'\n" . ($options{conf} // ''));
}

# Takes the options of Portable->create(), and a layout.
sub portable_server
{
	my ($name, %options) = @_;
	my $node = Portable->create($name, %options, scenario => $current);

	$node->sql("SELECT idgen_configure(layout => '$options{layout}')") if $options{layout};
	$node->sql('SELECT idgen_configure(machine_id => 1)') if pinned() && !$options{empty};
	return $node;
}

# For a server that has inherited its machine ID. Only a pinned one needs help.
sub give_own_machine_id
{
	my ($node, $pin, $database) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	$node->refuses('55000', qr/held by another server/,
		'an inherited pin', $database)->pin($pin)
	  if pinned();
	return;
}

# Takes the options of Load->start().
sub load
{
	my ($node, %options) = @_;
	my $load = Load->start($node, %options);

	push @{ $current->{loads} }, $load;
	return $load;
}

# In the same ticks, so that servers with one machine ID are sure to collide.
# Takes the options of Load->start(), and returns what Load->stop() does.
sub load_side_by_side
{
	my ($nodes, %options) = @_;
	my @loads = map { load($_, %options) } @$nodes;

	$_->wait_for_ids for @loads;
	$_->wait_for_ids(100) for @loads;
	return join '', map { $_->stop } @loads;
}

sub draw_side_by_side
{
	my @nodes = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is(load_side_by_side(\@nodes), '', 'the servers draw side by side');
}

sub run_once
{
	my ($is_pinned, $body) = @_;
	$current = {
		number => ++$run_count,
		pinned => $is_pinned,
		ledger => Ledger->new,
		nodes => [],
		loads => []
	};

	my $finished = eval { $body->(); 1 };
	ok($finished, 'the scenario runs to its end') or diag $@;

	$_->thaw for @{ $current->{nodes} };
	$_->stop('immediate', fail_ok => 1) for @{ $current->{nodes} };
	$_->stop for @{ $current->{loads} };
	$current->{ledger}->check;
	$_->clean_node for @{ $current->{nodes} };
	return;
}

sub run_as
{
	my ($name, $body, @modes) = @_;

	for my $mode (@modes)
	{
		if ("$name, $mode" =~ ($ENV{IDGEN_SCENARIO} // qr/^/))
		{
			subtest "$name, $mode" => \&run_once, $mode eq 'pinned', $body;
		}
		else
		{
			Test::More->builder->skip("$name, $mode");
		}
	}
	return;
}

sub scenario
{
	my ($name, $body) = @_;
	return run_as($name, $body, qw(automatic pinned));
}

# For one that a pin would not change, or would make pointless.
sub automatic_scenario
{
	my ($name, $body) = @_;
	return run_as($name, $body, 'automatic');
}

1;
