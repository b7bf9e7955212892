# Two regions behind HAProxy, under steady load, lose each service, then the
# leader of a coordinator, and then one of the regions.
use strict;
use warnings;

use Fleet;
use HAProxy;
use HttpLoad;
use List::Util qw(max sum uniq);
use Manual;
use Patroni;
use Scenario;
use Service;
use Test::More;
use Time::HiRes 'time';
use Wait;

# An exit unwinds the stack, which stops the balancers and the services.
local @SIG{qw(HUP INT TERM)} = (sub { exit 1 }) x 3;

# Three quarters of it must outlast an election in etcd, Patroni's 20 seconds, the
# promotion, the wait for a standby and the keeper's pause.
my $TTL = '60s';

# For each of the two balancers. The test lasts longer than a lease.
my $REQUESTS_A_SECOND = 500;

# The manual's own, for each region.
my ($EU_OPTIONS, $US_OPTIONS) = map { [split] }
  examples('several-servers', 'Regions behind a load balancer') =~ /^pg_idgen serve --listen \S+ (.*) \\$/mg;

# In the default layout.
sub machine_id_of { return $_[0] >> 12 & 1023 }
sub region_of { return machine_id_of($_[0]) >> 5 }

# Returns the cluster, and its leader, synchronous standby and other standby. One
# machine leads both Patroni and etcd, so that its loss costs two elections.
sub start_cluster
{
	my $cluster = Patroni->new(qw(ids1 ids2 ids3));
	my $leader = $cluster->etcd_leader;
	my @standbys = grep { $_ != $leader } $cluster->nodes;

	$cluster->start_node($leader);
	$cluster->wait_for_role('primary', $leader);
	$cluster->start_node($_) for @standbys;

	my $heir = $cluster->wait_for_role('synchronous', @standbys);
	my $spare = $cluster->wait_for_role('asynchronous', grep { $_ != $heir } @standbys);
	return $cluster, make_coordinator($leader), $heir, $spare;
}

# With the default --drain-time, which the manual's health checks must fit.
sub start_services
{
	my ($coordinator, $options) = @_;
	return map { Service->ready($coordinator, ttl => $TTL, arguments => [ @$options, '--drain-time' => '2s' ]) } 1, 2;
}

# Waits until a load has had new IDs from each of these services.
sub wait_for_ids_from
{
	my ($load, @services) = @_;
	my %missing = map { $_->metric('machine_id') => 100 } @services;

	$load->new_ids;
	wait_until 'IDs come from machine IDs ' . join(' and ', keys %missing), sub {
		$missing{ machine_id_of($_) }-- for $load->new_ids;
		return max(values %missing) <= 0;
	};
	return;
}

# A plain kill seldom hits a request, as an answer takes only microseconds.
sub kill_with_requests_in_hand
{
	my ($balancer, @services) = @_;
	my $of_all = sub { my ($column) = @_; map { $balancer->statistic($_, $column) } @services };

	$_->signal('STOP') for @services;
	wait_until 'requests wait for the services', sub { sum($of_all->('scur')) >= 10 || !grep { /UP/ } $of_all->('status') };
	$_->signal('KILL') for @services;
	$_->wait_for_exit for @services;
	return;
}

# Ends a service that is serving, and starts it again once the other has taken over.
sub restart_service
{
	my ($region, $index, $end) = @_;
	my ($service, $other) = @{ $region->{services} }[ $index, 1 - $index ];

	wait_for_ids_from($region->{load}, $service);
	$end->($service);
	$region->{balancer}->wait_for_status($service, 'DOWN');
	wait_for_ids_from($region->{load}, $other);

	$service->start->wait_until_ready;
	wait_for_ids_from($region->{load}, $service);
	return;
}

sub kill_each_service
{
	my ($region) = @_;
	my $balancer = $region->{balancer};
	my $machine_ids = sub { map { $_->metric('machine_id') } @{ $region->{services} } };
	my @before = $machine_ids->();

	restart_service($region, 0, sub { $_[0]->crash });
	restart_service($region, 1, sub { kill_with_requests_in_hand($balancer, @_) });
	is(scalar uniq(@before, $machine_ids->()), 4, "$region->{name}: killed services come back with other machine IDs");
	cmp_ok($balancer->statistic($region->{services}[1], 'wredis'),
		'>', 0, 'and their requests have gone to another service');
	return;
}

sub kill_leader
{
	my ($region, $cluster, $leader, $heir) = @_;
	my @services = @{ $region->{services} };
	my @machine_ids = map { $_->metric('machine_id') } @services;
	my @failed = map { $_->metric('failed_renewals_total') } @services;

	$cluster->kill_machine($leader);
	my $killed_at = time;
	my $leases_end = max(map { $_->metric('lease_remaining_seconds') } @services) + time;

	$cluster->wait_for_role('primary', $heir);
	$heir->wait_for_sql(
		"SELECT count(*) = 2 FROM idgen_leases WHERE kind = 'lease'
		AND machine_id IN (${\ join ',', @machine_ids}) AND renewed_at > to_timestamp($killed_at)");
	note sprintf 'both services have renewed with the new leader after %.1f s', time - $killed_at;
	cmp_ok($services[$_]->metric('failed_renewals_total'), '>', $failed[$_], 'a service has missed the leader') for 0, 1;

	wait_until 'the leases from the old leader have ended', sub { time > $leases_end };
	wait_for_ids_from($region->{load}, @services);
	is_deeply([ map { $_->metric('machine_id'), $_->metric('refusals_total') } @services ],
		[ map { $_, 0 } @machine_ids ], 'both go on past their old leases, and have refused nothing');
	return;
}

sub kill_region
{
	my ($region, $other, $cluster, @nodes) = @_;
	my @services = @{ $region->{services} };

	wait_for_ids_from($region->{load}, @services);
	kill_with_requests_in_hand($region->{balancer}, @services);
	$cluster->kill_machine($_) for @nodes;
	wait_for_ids_from($region->{load}, @{ $other->{services} });

	# They take connections now, so only /readyz keeps requests from them.
	for my $service (@services)
	{
		$service->start;
		wait_until 'HAProxy finds a service unready', sub { $region->{balancer}->statistic($service, 'check_code') eq '503' };
	}
	wait_for_ids_from($region->{load}, @{ $other->{services} });
	is($_->metric('refusals_total'), 0, 'a service that starts without its coordinator gets no requests') for @services;
	return;
}

sub restore_region
{
	my ($region, $cluster, @nodes) = @_;

	$cluster->start_etcd(@nodes);
	$cluster->start_node($_) for @nodes;
	$_->wait_until_ready for @{ $region->{services} };
	wait_for_ids_from($region->{load}, @{ $region->{services} });
	return;
}

automatic_scenario 'services, a leader and a region are killed under load' => sub {
	my ($cluster, $leader, $heir, $spare) = start_cluster();
	my $us_coordinator = coordinator('us');

	# After the failover, the services must pass a dead host and a read-only one.
	my $eu = { name => 'eu', services => [ start_services($cluster->admit_keeper($leader, $spare, $heir), $EU_OPTIONS) ] };
	my $us = { name => 'us', services => [ start_services($us_coordinator, $US_OPTIONS) ] };

	$eu->{balancer} = HAProxy->start('eu', map { @{ $_->{services} } } $eu, $us);
	$us->{balancer} = HAProxy->start('us', map { @{ $_->{services} } } $us, $eu);
	$_->{load} = HttpLoad->start($_->{balancer}->port, $REQUESTS_A_SECOND) for $eu, $us;

	my $began = time;
	my $failures = sub { map { $_->{load}->failures } $eu, $us };
	my $passed = sub { note sprintf '%s: %d failures after %.0f s', $_[0], scalar $failures->(), time - $began };

	kill_each_service($_) for $eu, $us;
	$passed->('each service is killed');

	restart_service($eu, 0, sub { $_[0]->stop });
	$passed->('one is stopped');

	kill_leader($eu, $cluster, $leader, $heir);
	$passed->('the leader is killed');

	# Not all, as a starved machine can fail a health check.
	for my $region ($eu, $us)
	{
		my $own = $region->{services}[0]->metric('machine_id') >> 5;
		my @ids = $region->{load}->ids;

		cmp_ok(scalar grep({ region_of($_) == $own } @ids), '>', 0.9 * @ids, "$region->{name} has served itself so far");
	}

	kill_region($eu, $us, $cluster, $heir, $spare);
	$passed->('the region is killed');

	restore_region($eu, $cluster, $heir, $spare);
	$passed->('the region is back');

	my $requests = sum map { $_->{load}->stop } $eu, $us;
	my @ids = $us_coordinator->note_ids(map { $_->{load}->ids } $eu, $us);

	diag sprintf '%d of %d requests in %.0f s succeeded: %.4f%%', scalar @ids, $requests, time - $began, 100 * @ids / $requests;
	cmp_ok($requests, '>=', 50_000, 'there are enough requests to tell');
	cmp_ok(@ids / $requests, '>=', 0.9999, '99.99% of them succeed');
	diag "failed: $_" for uniq $failures->();
};

done_testing();
