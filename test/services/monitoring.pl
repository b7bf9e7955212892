# The files in monitoring/, with the real exporter, service and promtool.
use strict;
use warnings;

use Files;
use Fleet;
use IPC::Run;
use JSON::PP;
use List::Util qw(uniq);
use Installation;
use Manual;
use PostgresExporter;
use PostgreSQL::Test::Utils;
use Releases;
use Scenario;
use Service;
use Test::More;
use Wait;

# An exit unwinds the stack, which stops the exporters and services.
local @SIG{qw(HUP INT TERM)} = (sub { exit 1 }) x 3;

my $RULES = 'monitoring/alerts.yaml';
my $RULES_TEST = 'test/services/monitoring_alerts.yaml';
my $RENEWED = 'SELECT last_renewal_at IS NOT NULL AND last_renewal_error IS NULL FROM idgen_status';
my $TEMP = PostgreSQL::Test::Utils::tempdir;

sub promtool_ok
{
	my ($arguments, $name, $input) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $output;
	my $passed = IPC::Run::run([ 'promtool', @$arguments ],
		'<' => \($input // ''), '>&' => \$output,
		IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));

	return ok($passed, $name) || diag $output;
}

# Runs the manual's own statements, so its role is what is tested.
sub add_role
{
	my ($node) = @_;
	$node->sql((examples('running', 'Monitoring'))[0]);
	return $node;
}

# Takes names without "idgen_". Undef is a series that must not be there.
sub shows
{
	my ($scrape, $name, %expected) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is_deeply({ map { $_ => $scrape->{"idgen_$_"} } keys %expected },
		\%expected, "$name: metrics");
}

sub is_between
{
	my ($value, $low, $high, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return ok($value >= $low && $value <= $high, $name) || diag "got: $value";
}

# The rules raise just these alerts if the server stays as it was scraped. Given
# an earlier scrape, its counters rise by as much again with every scrape.
sub raises
{
	my ($scrape, $name, $alerts, $earlier) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my @series = ({ series => 'up', values => '1+0x60' });

	for my $key (sort keys %$scrape)
	{
		my $value = $scrape->{$key};
		my $rise = $earlier && $key =~ /_(total|bucket|count)\b/ ? $value - $earlier->{$key} : 0;

		push @series,
		  { series => $key, values => join ' ', map { $value + $_ * $rise } 0 .. 60 };
	}
	my $query = {
		expr => 'group by (alertname) (ALERTS{alertstate="firing"})',
		eval_time => '13m',
		exp_samples => [ map { +{ labels => qq({alertname="Idgen$_"}), value => 1 } } @$alerts ]
	};

	replace_file("$TEMP/alerts.yaml", slurp_file($RULES));
	replace_file(
		"$TEMP/test.yaml",
		encode_json(
			{
				rule_files => ['alerts.yaml'],
				evaluation_interval => '1m',
				tests => [ { interval => '15s', input_series => \@series, promql_expr_test => [$query] } ]
			}));
	return promtool_ok([ qw(test rules), "$TEMP/test.yaml" ],
		"$name: raises " . (join(', ', @$alerts) || 'nothing'));
}

# The metrics that the rules of these groups name.
sub metrics_in_rules
{
	my ($groups) = @_;
	my $rules = join '', grep { /\A$groups\n/ } split /^  - name: /m, slurp_file($RULES);

	return uniq map { s/ignoring \(.*?\)//gr =~ /\b(idgen_\w+)/g } $rules =~ /^ {8}expr: (.*\n(?: {10}.*\n)*)/mg;
}

sub metrics_in_manual
{
	my ($heading) = @_;
	return [ sort map { /`(\w+)`/g } section('reference', $heading) =~ /^\| (`idgen_[^|]*)/mg ];
}

sub scrape_service
{
	my ($service) = @_;
	return { $service->get('/metrics')->{content} =~ /^(idgen_\S+) (\S+)$/mg };
}

# On a busy machine, any service can be slow.
sub without_durations
{
	my ($scrape) = @_;
	return { map { $_ => $scrape->{$_} } grep { !/request_duration/ } keys %$scrape };
}

subtest 'the rules' => sub {
	my @alerts = slurp_file($RULES) =~ /- alert: (\w+)/g;
	my $test = slurp_file($RULES_TEST);

	promtool_ok([ qw(check rules --lint-fatal), $RULES ], 'are valid');
	promtool_ok([ qw(test rules), $RULES_TEST ], 'fire when they should');
	is_deeply([ section('running', 'Alerts') =~ /^\| `(Idgen\w+)`/mg ], \@alerts, 'the manual lists the alerts');
	for my $alert (@alerts)
	{
		ok($test =~ /alertname: $alert\n\s+exp_alerts:\n/ && $test =~ /alertname: $alert, exp_alerts: \[\]/,
			"$alert is tested firing and quiet");
	}
};

automatic_scenario 'a member and its standby, through an outage' => sub {
	my $coordinator = coordinator();
	my $member = add_role(member('member', $coordinator, fake_clock => 1));
	my $exporter = PostgresExporter->start($member);

	$member->draw('SELECT snowflake_batch(7)');
	$member->wait_for_sql($RENEWED);
	my $scrape = $exporter->scrape;
	shows($scrape, 'healthy',
		refusing => 0, standby => 0, in_fleet => 1, ids_issued_total => 7,
		machine_id => $member->status('machine_id'),
		machine_ids => 'NaN', free_machine_ids => 'NaN', coordinator_leases => undef,
		lease_ttl_seconds => 600, renewal_failing => 0, failed_renewals_total => 0);
	is_between($scrape->{idgen_lease_remaining_seconds}, 450, 600, 'most of the lease is left');
	is_between($scrape->{idgen_last_renewal_duration_seconds}, 1e-6, 10, 'the renewal took some time');
	raises($scrape, 'healthy', []);

	my $standby = $member->copy('standby', has_streaming => 1);
	my $standby_exporter = PostgresExporter->start($standby);
	$standby->next_id;
	$scrape = $standby_exporter->scrape;
	shows($scrape, 'standby', refusing => 0, standby => 1, in_fleet => 1, watermark_lag_seconds => 'NaN',
		previous_machine_id => $member->status('machine_id'));
	raises($scrape, 'a new standby, with a lease of its own', ['MachineIdChanged']);

	# A new setting brings on a renewal at once.
	$coordinator->stop;
	$member->configure(lease_ttl => '601s');
	$member->wait_for_sql('SELECT last_renewal_error IS NOT NULL FROM idgen_status');
	$scrape = $exporter->scrape;
	shows($scrape, 'outage', refusing => 0, renewal_failing => 1, lease_ttl_seconds => 601);
	cmp_ok($scrape->{idgen_failed_renewals_total}, '>', 0, 'failures are counted');
	raises($scrape, 'outage', ['RenewalsFailing']);

	$member->clock->step(300);
	$scrape = $exporter->scrape;
	is_between($scrape->{idgen_lease_remaining_seconds}, 1, 300, 'the lease runs down');
	raises($scrape, 'long outage', [qw(RenewalsFailing LeaseRunningLow)]);

	$member->clock->step(300);
	like($member->messages_of('SELECT snowflake_next()'), qr/ERROR:  55006/, 'a call fails');
	$scrape = $exporter->scrape;
	shows($scrape, 'lease ended', refusing => 1, lease_remaining_seconds => 0, refusals_total => 1);
	raises($scrape, 'lease ended', [qw(RenewalsFailing LeaseRunningLow Refusing)]);

	$member->clock->correct;
	$coordinator->start;
	$member->wait_for_sql($RENEWED);
	raises($exporter->scrape, 'recovered', []);
};

automatic_scenario 'an embedded server and its standby' => sub {
	my $node = add_role(server('embedded', fake_clock => 1));
	my $exporter = PostgresExporter->start($node);
	my $scrape = $exporter->scrape;

	shows($scrape, 'unused',
		extension_installed => 1, refusing => 0, in_fleet => 0, machine_id => 'NaN', machine_ids => 1023,
		lease_remaining_seconds => 'NaN', renewal_failing => 0, tick_seconds => 0.001);
	raises($scrape, 'unused', []);

	$node->configure(region => 31);
	$node->draw;
	$scrape = $exporter->scrape;
	shows($scrape, 'in the last region', machine_ids => 31, free_machine_ids => 30, ids_issued_total => 100,
		ahead_seconds => 0, previous_machine_id => 'NaN', machine_id_age_seconds => 'NaN');

	my $standby = $node->copy('standby', has_streaming => 1);
	my $standby_exporter = PostgresExporter->start($standby);
	my $idle = $standby_exporter->scrape;
	shows($idle, 'standby', refusing => 1, standby => 1, in_fleet => 0, watermark_lag_seconds => 'NaN');
	raises($idle, 'standby', []);
	$standby->messages_of('SELECT snowflake_next()');
	raises($standby_exporter->scrape, 'standby that is called', ['CallsFailing'], $idle);

	my $lock = $node->background_psql('postgres');
	$lock->query_safe('BEGIN; LOCK idgen_catalog.leases');
	shows($exporter->scrape, 'table locked', refusing => 0, free_machine_ids => 30);
	$lock->quit;

	$node->clock->step(3600);
	$node->next_id;
	my $leapt = $exporter->scrape;
	shows($leapt, 'leap', clock_steps_forward_total => 1, clock_steps_back_total => 0);
	raises($leapt, 'leap', ['ClockStepped'], $scrape);

	$node->clock->correct;
	$node->next_id;
	$scrape = $exporter->scrape;
	shows($scrape, 'step back', clock_steps_back_total => 1, refusing => 0, refusals_total => 0);
	is_between($scrape->{idgen_ahead_seconds}, 3000, 3601, 'IDs are an hour ahead');
	raises($scrape, 'step back', [qw(ClockStepped AheadOfClock)], $leapt);

	$node->configure(on_clock_behind => 'refuse');
	$node->messages_of('SELECT snowflake_next()');
	my $refused = $exporter->scrape;
	shows($refused, 'preferring errors', refusing => 1, refusals_total => 1);
	raises($refused, 'preferring errors', [qw(AheadOfClock Refusing CallsFailing)], $scrape);

	$node->sql('CREATE DATABASE bare');
	$scrape = PostgresExporter->start($node, 'bare')->scrape;
	is_deeply($scrape, { idgen_extension_installed => 0 }, 'wrong database: metrics');
	raises($scrape, 'wrong database', ['MetricsMissing']);
};

automatic_scenario 'a restart, a switch and a failover' => sub {
	my $primary = add_role(server('primary'));
	my $first = $primary->next_machine_id;

	$primary->crash_and_start;
	$primary->next_id;
	raises(PostgresExporter->start($primary)->scrape, 'restarted', []);

	$primary->sql('SELECT idgen_switch_machine_id()');
	my $second = $primary->next_machine_id;
	$primary->restart;
	my $scrape = PostgresExporter->start($primary)->scrape;
	shows($scrape, 'switched and restarted', machine_id => $second, previous_machine_id => $first);
	raises($scrape, 'switched and restarted', ['MachineIdChanged']);

	my $standby = $primary->copy('standby', has_streaming => 1, fake_clock => 1);
	my $exporter = PostgresExporter->start($standby);
	raises($exporter->scrape, 'its standby', []);

	$standby->clock->step(-3600);
	$standby->promote;
	shows($exporter->scrape, 'promoted, with no ID yet', machine_id => 'NaN', machine_id_age_seconds => 'NaN');
	my $third = $standby->next_machine_id;
	$scrape = $exporter->scrape;
	shows($scrape, 'promoted an hour behind', machine_id => $third, previous_machine_id => $second);
	raises($scrape, 'promoted an hour behind', [qw(MachineIdChanged AheadOfClock)]);

	$standby->clock->step(3700);
	raises($exporter->scrape, 'an hour later', []);
};

automatic_scenario 'a database that has not been updated' => sub {
	install_script('0.1.0', release_file('0.1.0', 'install.sql'));
	my $node = server('main', empty => 1);

	$node->start;
	$node->sql("CREATE EXTENSION idgen VERSION '0.1.0'");
	$node->draw;
	my $exporter = PostgresExporter->start(add_role($node));
	my $scrape = $exporter->scrape;
	shows($scrape, '0.1.0', refusing => 0, ids_issued_total => 100, ahead_seconds => 'NaN',
		watermark_lag_seconds => 'NaN');
	raises($scrape, '0.1.0', []);

	$node->sql('ALTER EXTENSION idgen UPDATE');
	$scrape = $exporter->scrape;
	is_between($scrape->{idgen_ahead_seconds}, 0, 5, 'the update adds the gauge');
	shows($scrape, 'updated', watermark_lag_seconds => 0);
};

automatic_scenario 'the portable edition' => sub {
	my $node = add_role(portable_server('portable'));

	$node->draw;
	my $scrape = PostgresExporter->start($node)->scrape;
	shows($scrape, 'portable', extension_installed => 0, refusing => 0, machine_id => $node->status('machine_id'),
		ids_issued_total => 'NaN', max_clock_lead_seconds => 'NaN', watermark_lag_seconds => 'NaN');
	raises($scrape, 'portable', []);
};

automatic_scenario 'a transaction that holds the watermark back' => sub {
	my $node = add_role(server('main', fake_clock => 1));
	my $exporter = PostgresExporter->start($node);
	my $writer = $node->background_psql('postgres');

	$node->draw;
	$writer->query_safe('BEGIN; SELECT snowflake_next()');
	$node->clock->step(600);
	my $scrape = $exporter->scrape;
	is_between($scrape->{idgen_watermark_lag_seconds}, 590, 1200, 'the lag is the age of its ID');
	raises($scrape, 'open for ten minutes', ['WatermarkHeldBack']);

	$node->sql('CREATE DATABASE other');
	$node->sql('CREATE EXTENSION idgen', 'other');
	shows(PostgresExporter->start($node, 'other')->scrape, 'another database', watermark_lag_seconds => 0);

	$writer->query_safe('COMMIT');
	$scrape = $exporter->scrape;
	shows($scrape, 'committed', watermark_lag_seconds => 0);
	raises($scrape, 'committed', []);
	$writer->quit;
};

automatic_scenario 'a layout that is too small in every way' => sub {
	# Each ID fills a tick, and the last tick is 121 days after the epoch.
	my $epoch = (time - 86400) * 1000;
	my $node = add_role(
		server('small', conf => "idgen.layout = 'epoch=$epoch tick=5s time=21 machine=1 sequence=0'\n"
			  . "idgen.max_clock_lead = '1min'"));
	my $exporter = PostgresExporter->start($node);
	my $before = $exporter->scrape;

	$node->draw('SELECT snowflake_batch(2)');
	my $scrape = $exporter->scrape;
	shows($scrape, 'small', tick_seconds => 5, full_ticks_total => 2, machine_ids => 1, free_machine_ids => 0,
		max_clock_lead_seconds => 60);
	is_between($scrape->{idgen_layout_remaining_seconds} / 86400, 120, 121, 'the layout has 120 days left');
	raises($scrape, 'small', [qw(TicksOftenFull LayoutRunningOut)], $before);
};

automatic_scenario 'a coordinator fills up, and goes on hold' => sub {
	my $layout = 'default machine=5 region=1';
	my $coordinator = add_role(coordinator());
	my $exporter = PostgresExporter->start($coordinator);
	my $acquire = sub {
		my ($holder, $where) = @_;
		return "idgen_lease_acquire('$holder', '$layout', '1 hour', $where)";
	};
	my $regions = sub {
		my ($low, $high) = @_;
		return (
			'region_machine_ids{idgen_region="0"}' => 16,
			'region_machine_ids{idgen_region="1"}' => 15,
			'region_free_machine_ids{idgen_region="0"}' => $low,
			'region_free_machine_ids{idgen_region="1"}' => $high);
	};

	# In region 1: one released, one kept for ever, one embedded, and the highest.
	$coordinator->sql('SELECT idgen_lease_release(token) FROM ' . $acquire->('gone', 'machine_id => 16'));
	$coordinator->sql(
		'SELECT idgen_lease_renew(token, forever => true) FROM ' . $acquire->('left', 'machine_id => 17'));
	$coordinator->sql(
		"INSERT INTO idgen_leases (machine_id, holder, layout, valid_from, valid_until, holder_term, layout_term, kind)
		 SELECT 18, 'embedded', '$layout', now(), 'infinity', 0, 0, 'embedded' FROM generate_series(1, 2)");
	$coordinator->sql('SELECT ' . $acquire->('pinned', 'machine_id => 31'));
	member('member', $coordinator, conf => "idgen.layout = '$layout'\nidgen.region = 0")->draw;

	my $scrape = $exporter->scrape;
	shows($scrape, 'with room', $regions->(15, 13),
		coordinator_leases => 3, coordinator_hold_remaining_seconds => 0, refusing => 1);
	raises($scrape, 'with room, and a layout of its own', []);

	$coordinator->sql(join ';', map { 'SELECT ' . $acquire->("app$_", 'region => 1') } 1 .. 12);
	$scrape = $exporter->scrape;
	shows($scrape, 'nearly full', $regions->(15, 1));
	raises($scrape, 'nearly full', ['RegionFillingUp']);

	$coordinator->sql('SELECT ' . $acquire->('last', 'region => 1'));
	shows($exporter->scrape, 'full', $regions->(15, 0));
	like($coordinator->messages_of('SELECT ' . $acquire->('late', 'region => 1')),
		qr/region 1 is full/, 'the coordinator agrees');

	$coordinator->sql("SELECT idgen_lease_hold('1 hour')");
	$scrape = $exporter->scrape;
	is_between($scrape->{idgen_coordinator_hold_remaining_seconds}, 3000, 3600, 'the hold shows');
	raises($scrape, 'on hold', [qw(RegionFillingUp CoordinatorOnHold)]);

	my $replica = PostgresExporter->start($coordinator->copy('replica', has_streaming => 1))->scrape;
	shows($replica, 'its standby', $regions->(15, 0), standby => 1);
	raises($replica, 'its standby', []);

	# Only a coordinator has every metric.
	my @exported = uniq sort map { /^(\w+)/ } keys %$scrape;
	my %is_exported = map { $_ => 1 } @exported;
	my @used = metrics_in_rules(qr/idgen(_urgent)?/);

	cmp_ok(scalar @used, '>', 15, 'the metrics in the rules are found');
	is_deeply([ grep { !$is_exported{$_} } @used ], [], 'and all are exported');
	is_deeply(metrics_in_manual('Metrics of a server'), \@exported, 'the manual lists the metrics');
	promtool_ok([qw(check metrics)], 'they follow the conventions', $exporter->text);
};

automatic_scenario 'a service, through an outage' => sub {
	my $coordinator = coordinator();
	my $service = Service->ready($coordinator, fake_clock => 1);
	my $first = scrape_service($service);

	$service->ids('count=7');
	my $scrape = scrape_service($service);
	raises(without_durations($scrape), 'healthy', [], $first);

	my $text = $service->get('/metrics')->{content};
	my %is_exported = map { /^(\w+)/ => 1 } keys %$scrape;
	my @used = metrics_in_rules('idgen_service');

	cmp_ok(scalar @used, '>', 3, "the metrics in the service's rules are found");
	is_deeply([ grep { !$is_exported{$_} } @used ], [], 'and all are exported');
	is_deeply(metrics_in_manual('Metrics of a service'), [ sort $text =~ /^# TYPE (\w+)/mg ],
		'the manual lists the metrics');
	promtool_ok([qw(check metrics)], 'they follow the conventions', $text);

	# The leap takes it past the end of its lease, and brings on a renewal.
	$coordinator->stop;
	$service->clock->step(900);
	wait_until 'a renewal fails', sub { $service->metric('renewal_failing') };
	$service->get('/api/v1/new');
	raises(without_durations(scrape_service($service)), 'lease ended',
		[qw(RenewalsFailing LeaseRunningLow Refusing CallsFailing ClockStepped)], $scrape);

	$coordinator->start;
	$service->wait_until_ready->ids;
	wait_until 'the renewal is counted', sub { !$service->metric('renewal_failing') };
	raises(scrape_service($service), 'recovered', []);

	$service->clock->correct;
	$service->ids;
	raises(scrape_service($service), 'step back', ['AheadOfClock']);
};

automatic_scenario 'a service that is too small in every way' => sub {
	# Each ID fills a tick, and the last tick is 155 days after the epoch.
	my $epoch = (time - 86400) * 1000;
	my $service = Service->ready(coordinator(),
		arguments => [ '--layout' => "epoch=$epoch tick=100ms time=27 machine=2 sequence=0", '--max-connections' => 4 ]);
	my $before = scrape_service($service);

	# Three IDs span a whole tick. The other requests make the service busy enough to judge.
	$service->ids('count=3') for 1 .. 16;
	$service->get('/healthz') for 1 .. 60;
	my @connections = map { $service->connection } 1 .. 5;
	wait_until 'a connection is displaced', sub { $service->metric('http_connections_displaced_total') };
	raises(scrape_service($service), 'small', [qw(TicksOftenFull LayoutRunningOut ServiceSlow ConnectionsDisplaced)], $before);
};

done_testing();
