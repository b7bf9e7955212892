# Servers that lease their machine IDs: clones, restarts, regions and standbys.
use strict;
use warnings;

use Fleet;
use List::Util qw(uniq);
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

my $LEASES = "SELECT count(*) FROM idgen_leases WHERE kind = 'lease'";

automatic_scenario 'eight clones of one directory start together' => sub {
	my $coordinator = coordinator();
	my $image = member('image', $coordinator,
		conf => "idgen.layout = 'default machine=4'");

	# The image is taken with a live lease in its state file.
	$image->draw;
	$image->stop('immediate');
	my @clones = map { $image->blank_sibling("clone$_") } 'a' .. 'h';
	$_->init_by_cp($image) for @clones;
	$_->start for @clones;

	# All ask for their leases at the same moment.
	my $gate = $coordinator->background_psql('postgres');
	$gate->query_safe('BEGIN; LOCK idgen_leases');
	$_->status('state') for @clones;
	$coordinator->wait_for_sql('SELECT count(*) = 8 FROM pg_locks WHERE NOT granted');
	$gate->quit;

	is(load_side_by_side(\@clones, clients => 1), '', 'they draw at once');
	is(scalar uniq(map { $_->next_machine_id } @clones),
		8, 'under eight machine IDs');
	is($coordinator->sql($LEASES), 9, 'and none has the lease of the image');
};

done_testing();
