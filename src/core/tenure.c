/*
 * tenure.c
 *	  Weighs the claims and the horizon that a record has for a machine ID.
 */
#include "tenure.h"

Tenure
tenure_of(const Situation *situation, const Record *record, int32_t machine_id,
		  Holder *rival_holder)
{
	const Holder *self = &situation->self;
	Claims claims = claims_on(record->claims, machine_id);
	const Claim *rival =
		claims_rival(claims, self, situation->now_ms, situation->allocate);
	const Horizon *horizon = record_horizon(record, machine_id);
	Kinship last_user =
		horizon ? holder_kinship(self, &horizon->holder) : KIN_STRANGER;

	if (rival != NULL && holder_kinship(self, &rival->holder) == KIN_STRANGER)
	{
		if (rival_holder != NULL)
			*rival_holder = rival->holder;
		return TENURE_STRANGER;
	}
	if (last_user == KIN_STRANGER && claims_highest_term(claims, self) >= 0)
		return TENURE_LOST;
	if (rival != NULL || last_user == KIN_SAME_PLACE)
		return TENURE_PLACE;
	return last_user == KIN_SAME_SERVER ? TENURE_SELF : TENURE_NOBODY;
}

bool
tenure_is_settled(const Situation *situation, const Record *record,
				  const Decision *decision)
{
	int32_t machine_id = decision->machine_id;

	return tenure_of(situation, record, machine_id, NULL) == TENURE_SELF &&
		   claims_show_leased(claims_on(record->claims, machine_id),
							  &situation->self) ==
			   (decision->until_ms != FOREVER_MS);
}

bool
tenure_left_with_another(const Record *record, int32_t machine_id)
{
	return record->lease.until_ms == FOREVER_MS &&
		   record->lease.machine_id != machine_id;
}
