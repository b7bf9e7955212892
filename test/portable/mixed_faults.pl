# Faults in a seeded order, under constant INSERTs. See MixedFaults.pm.
use strict;
use warnings;

use MixedFaults;
use Scenario;
use Test::More;

automatic_scenario 'mixed faults' => sub { mix_faults(5, \&portable_server, sub { portable_server(@_, empty => 1) }) };

done_testing();
