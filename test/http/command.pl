# The command line of pg_idgen, and how it connects and listens.
use strict;
use warnings;

use Files;
use Fleet;
use IO::Select;
use IdgenNode;
use List::Util 'sum';
use Manual;
use PostgreSQL::Test::Utils;
use Service;
use Test::More;

my $folder = PostgreSQL::Test::Utils::tempdir;
my $node = make_coordinator(IdgenNode->create('coordinator'));
my ($host, $port) = ($node->host, $node->port);

delete @ENV{qw(PGHOST PGPORT PGUSER PGDATABASE)};

sub fails
{
	my ($arguments, $pattern) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return command_checks_all([ 'pg_idgen', @$arguments ],
		1, [qr/\A\z/], [ qr/^pg_idgen: error: .*$pattern/ms, qr/^pg_idgen: hint: /m ], "pg_idgen @$arguments");
}

sub connects
{
	my ($name, $arguments, %environment) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	local %ENV = (%ENV, %environment);

	return like(Service->new(undef, arguments => $arguments)->wait_for_log(qr/issuing|hint/)->messages,
		qr/issuing Snowflakes/, $name);
}

subtest 'help' => sub {
	command_like([ 'pg_idgen', @$_, '--version' ], qr/\Apg_idgen \(idgen\) \d+\.\d+\.\d+\n\z/, 'version')
	  for [], ['serve'];
	command_like([ 'pg_idgen', $_ ], qr/^  serve /m, $_) for qw(--help -?);

	my ($help) = run_command([qw(pg_idgen serve --help)]);
	my $manual = section('reference', 'Options of pg_idgen serve');
	is_deeply([ sort $help =~ /^ {6}(--[a-z-]+)/mg ], [ sort(($manual =~ /(?:^\||(?<=`),) `(--[a-z-]+)`/mg)) ],
		'the manual has the same options');
};

subtest 'bad options' => sub {
	my $taken = Service->new($node);

	fails([], 'no command');
	fails(['srve'], 'unrecognized command "srve"');
	fails([ 'serve', @{ $_->[0] } ], $_->[1])
	  for [ ['--lisen=1'], 'unrecognized option "--lisen=1"' ],
	  [ [qw(app other)], 'unexpected argument "other"' ],
	  [ ['--region'], 'missing value for option "--region"' ],
	  [ [qw(--region eu)], '"eu" for option --region' ],
	  [ [qw(--region 32 --layout default)], 'region 32 does not fit the layout, which allows 0 to 31' ],
	  [ [qw(--threads 0)], '"0" for option --threads.*from 1 to 256' ],
	  [ [ '--threads', "1\npg_idgen: forged" ], '"1\?pg_idgen: forged"' ],
	  (map { [ [ '--lease-ttl', $_ ], 'option --lease-ttl.*from 1 to 86400 seconds' ] } '', qw(999ms 25h 2x nan -1)),
	  [ [qw(--layout twiter)], 'option --layout\npg_idgen: detail: .*twiter' ],
	  [ [ '--layout', 'default machine=0' ], 'no machine bits' ],
	  [ [ '-d', 'hots=a' ], 'invalid connection option "hots"' ],
	  (map { [ [ '--listen', $_ ], 'must end in a port' ] } qw(127.0.0.1 127.0.0.1: 127.0.0.1:65536 [::1])),
	  [ [qw(--listen :0)], 'host is missing' ],
	  [ [ '--listen', '127.0.0.1:' . $taken->port ], 'could not listen .* in use' ],
	  [ [qw(--tls-cert a)], 'go together' ];
};

subtest 'connecting' => sub {
	$node->sql(q{CREATE ROLE "o'wner" LOGIN PASSWORD 'se:cret'; CREATE DATABASE "my app" OWNER "o'wner"});
	$node->sql('CREATE EXTENSION idgen', 'my app');
	replace_file($node->data_dir . '/pg_hba.conf', qq{local all "o'wner" scram-sha-256\nlocal all all trust\n});
	$node->reload_and_wait;
	replace_file("$folder/passfile", "*:*:*:o'wner:se\\:cret\n");
	chmod 0600, "$folder/passfile";
	replace_file("$folder/services", "[ids]\nhost=$host\nport=$port\ndbname=postgres\nuser=idgen_keeper\n");

	my @options = (-h => $host, -p => $port, -U => "o'wner", -d => 'my app');
	connects('options and a passfile', \@options, PGPASSFILE => "$folder/passfile");
	connects('variables', [],
		PGHOST => $host, PGPORT => $port, PGUSER => "o'wner", PGDATABASE => 'my app', PGPASSWORD => 'se:cret');
	connects('a URI overrides options',
		[ -h => '/nonexistent', -p => $port, -d => "postgresql://idgen_keeper@/postgres?host=$host" ]);
	connects('a service file', [], PGSERVICEFILE => "$folder/services", PGSERVICE => 'ids');
	connects('a list of hosts', [ -h => "/nonexistent,$host", -p => $port, qw(-w postgres -U idgen_keeper) ]);

	local $ENV{PGPASSWORD} = 'wrong-secret';
	like(Service->new(undef, arguments => \@options)->wait_for_log(qr/hint/)->messages,
		qr/\A(?!.*wrong-secret).*password authentication failed.*hint: Correct the password/s, 'a wrong password');

	$node->sql('CREATE ROLE stranger LOGIN');
	like(Service->new($node->connstr('postgres') . ' user=stranger')->wait_for_log(qr/hint/)->messages,
		qr/permission denied.*hint: .*grant the role EXECUTE/s, 'a role that may not lease');
};

subtest 'the layout' => sub {
	my $tenant = $node->owner_connstr($node->create_tenant('shop'));
	my $first = Service->ready($tenant, arguments => [ '--layout', 'discord', '--lease-ttl', ' 1.5 MIN ' ]);
	my $second = Service->ready($tenant);

	is($first->metric('lease_ttl_seconds'), 90, 'a time as people write it');
	is($node->sql("SELECT snowflake_time(${\ scalar $second->ids}, 'discord') > now() - interval '1 min'", 'shop'),
		't', "a later service takes the fleet's layout, and not the server's");
	like(Service->new($tenant, arguments => $_)->wait_for_log(qr/hint/)->messages,
		qr/hint: Restart the service without --layout .* a --region/, "@$_ does not fit")
	  for [qw(--layout default)], [qw(--region 32)];

	my ($undo) = $first->wait_for_log(qr/has changed the layout.*hint/s)->messages =~ /run (DELETE .*) in that/;
	$_->stop for $first, $second;
	$node->as_owner('shop', $undo);
	like($node->as_owner('shop', 'SELECT snowflake_next()'), qr/^\d+$/, 'the owner can undo a --layout, by its warning');

	my $narrow = Service->new('host=/nonexistent', arguments => [ '--layout', 'default time=35' ]);
	is($narrow->get('/api/v1/ids/4194304')->{json}{machine_id}, 0, 'with --layout it reads IDs at once');
	like($narrow->get('/api/v1/ids/9223372036854775807')->{json}{detail}, qr/too large/, 'if they fit');
};

subtest 'a log that nobody reads' => sub {
	my $service = Service->new($node);

	# The same start, but with its log in a pipe that is full.
	$service->stop;
	pipe my $reader, my $writer or die "pipe: $!";
	$writer->blocking(0);
	1 while syswrite $writer, 'x' x 4096;
	$writer->blocking(1);
	my $run = IPC::Run::start([ qw(pg_idgen serve --listen), $service->port, conninfo_of($node) ], '2>' => $writer);

	ok(scalar $service->wait_until_ready->ids, 'the service gets its lease');
	$run->signal('INT');
	ok($run->finish, 'and stops');
};

subtest 'TLS' => sub {
	my ($cert, $key) = map { "$folder/$_.pem" } qw(cert key);

	system_or_bail(qw(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=idgen
		  -addext subjectAltName=IP:127.0.0.1), -out => $cert, -keyout => $key);
	my $service = Service->new($node, sanitizer => 'address', arguments => [ '--tls-cert', $cert, '--tls-key', $key ]);

	$service->wait_for_log(qr/issuing/);
	command_like([ qw(curl -sS --noproxy * --cacert), $cert, $service->url('/api/v1/new?count=10000') =~ s/http/https/r ],
		qr/\A\{"ids": \["\d+", .*Z"\}\n\z/, 'HTTPS');
	is($service->get('/api/v1/new')->{status}, 599, 'and no plain HTTP');

	# A thread that spun would use nearly all of the 5 seconds.
	my $cpu_s = sub {
		return sum(map { slurp_file($_) =~ /^(\d+)/ } glob '/proc/' . $service->pid . '/task/*/schedstat') / 1e9;
	};
	my $before = $cpu_s->();
	IO::Select->new($service->connection("\x16\x03\x01"))->can_read(30);
	cmp_ok($cpu_s->() - $before, '<', 1, 'an unfinished handshake costs little until it is dropped');
	$service->stop;

	my @serve = (qw(serve --listen 0 -d), conninfo_of($node));
	my $leases = $node->sql('SELECT count(token_hash) FROM idgen_leases');
	fails([ @serve, '--tls-cert', $cert, '--tls-key', "$folder/missing" ], 'could not read file .*No such file');
	fails([ @serve, '--tls-cert', $key, '--tls-key', $cert ], 'could not start .*in PEM');
	is($node->sql('SELECT count(token_hash) FROM idgen_leases'), $leases, 'a start that fails takes no lease');
};

done_testing();
