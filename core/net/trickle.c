#include "core/net/trickle.h"

#include <math.h>

bool trickle_take(struct trickle *trickle, double now, double burst, double per_second)
{
    trickle->spent = fmax(0, trickle->spent - fmax(now - trickle->counted_at, 0) * per_second);
    trickle->counted_at = now;
    if (trickle->spent + 1 > burst)
        return false;
    trickle->spent++;
    return true;
}
