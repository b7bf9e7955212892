# Faults in a seeded order, under constant INSERTs. See MixedFaults.pm.
use strict;
use warnings;

use MixedFaults;
use Scenario;
use Test::More;

automatic_scenario 'mixed faults' => sub { mix_faults(10, \&server, \&server) };

done_testing();
