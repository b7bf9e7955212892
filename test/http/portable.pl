# HTTP services that lease from the portable edition.
use strict;
use warnings;

use Fleet;
use Scenario;
use Service;
use Test::More;

# So few IDs in a tick that two holders of one machine ID would be sure to collide.
my $NARROW = 'default machine=2 sequence=3';

automatic_scenario 'services and their database draw at once' => sub {
	my $coordinator = portable_coordinator('coordinator', layout => $NARROW, schema => '"ID gen"');

	my $own = load($coordinator, clients => 1, sql => ['SELECT snowflake_batch(50)']);
	my @services = map { Service->ready($coordinator) } 1, 2;
	my @loads = map { load($coordinator, clients => 1, url => $_->url('/api/v1/new?count=50')) } @services;

	$_->wait_for_ids(10) for @loads, $own;
	is($_->stop, '', 'a client gets rising IDs, and no error') for @loads, $own;

	my $last = $services[0]->ids;
	is($coordinator->sql("SELECT abs(extract(epoch FROM snowflake_time($last) - now())) < 3600"),
		't', "a service takes the database's layout");

	$coordinator->restart;
	$services[0]->stop;
	is($coordinator->sql('SELECT count(token_hash) FROM idgen_leases'), 1, 'a service releases its lease after a restart of the database');
	cmp_ok($services[0]->start->wait_until_ready->ids, '>', $last, 'and the next start is above its IDs');
	$_->stop for @services;
};

done_testing();
